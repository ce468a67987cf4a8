"""A whole result as a CSV or XLSX file. Start at `export` in files.py."""

from agent.present.exports.files import ExportedFile, export

__all__ = ["ExportedFile", "export"]
