"""Checks on what ORDER BY and LIMIT leave out."""
