"""Rated answers, and the verified queries that curators make of them. Start at `gold_set.py`.

- `review/`: votes come in, wait in the queue, and are ruled on.
- `slots/`: which literals of a verified query come from its question.
- `replay/`: a question finds its verified query and fills those slots.
- `evaluation/`: `tally eval`.
"""
