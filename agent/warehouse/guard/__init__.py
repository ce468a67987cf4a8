"""Decides whether a query may run for an asker, and in what form. It never reaches the database.

Start at check.py, which takes three steps:

1. statement.py parses the SQL, and refuses all but one query that only reads.
2. lineage.py and expressions.py follow each name to its stored column, with scope.py and relation.py.
3. rewrite.py splices in row filters and leaves out hidden columns, with grouping.py.
"""
