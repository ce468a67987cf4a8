"""The user's database, which Tally only reads.

Start at `Warehouse.run` in gate.py. A query passes `guard/`, under the asker's `Access` from `policy/`,
and runs on a connection from pool.py, through its engine's module in `dialects/`.

The rest of Tally needs only gate.py and the plain data in access.py, catalog.py, errors.py, limits.py,
result.py and rules.py.
"""
