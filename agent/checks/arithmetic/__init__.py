"""Checks on sums, averages and divisions that do not mean what they seem to."""
