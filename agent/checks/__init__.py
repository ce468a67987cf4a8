"""The wrong-number checks: the ways in which SQL runs and is wrong, one to a file.

Start with `review.py`, which lists and runs them, then read `arithmetic/distinct_amounts.py`, a short one.
A check sees the query as blocks (`reading/outline.py`), and asks the warehouse through `inquiry.py`.
"""
