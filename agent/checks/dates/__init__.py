"""Checks on date bounds, and on periods that the data does not fill."""
