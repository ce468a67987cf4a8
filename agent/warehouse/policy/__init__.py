"""Turns the rules of tally.toml and one reading of the catalog into each asker's `Access`.

Start at granting.py. It finds what the rules name (matching.py) and what looks secret or personal
(sensitive.py), follows both into views (dependencies.py), and cuts the catalog to fit (trimming.py).
"""
