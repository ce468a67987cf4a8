"""Calling Slack, and what it says of people and channels. Start at api.py."""
