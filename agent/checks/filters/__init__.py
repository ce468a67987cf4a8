"""Checks on conditions that keep other rows than were meant."""
