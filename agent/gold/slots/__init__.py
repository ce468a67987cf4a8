"""The literals of a query that come from its question, and may change with it. Start at `template.py`.

`literals.py` reads them, and `values.py`, `numbers.py` and `periods.py` each find one kind of slot.
Schedules move their dates with the same code.
"""
