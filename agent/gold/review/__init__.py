"""From a vote to a verified query: `votes.py`, then `queue.py`, then `rulings.py`."""
