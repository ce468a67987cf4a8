"""The demo's sample shop. Start at shop.py, which fills schema.sql from trade.py and teaches Tally."""
