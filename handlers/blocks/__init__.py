"""Message builders. They take finished data and fetch nothing. Start at answer.py."""
