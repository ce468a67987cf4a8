"""Doing what an inbox entry asks. Start at reply.py."""
