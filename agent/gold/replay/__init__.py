"""Answering from a verified query with no model. Start at `matching.py`."""
