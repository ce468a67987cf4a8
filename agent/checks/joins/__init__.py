"""Checks on joins that repeat, merge or lose rows."""
