"""How a result is shown: as a headline/, as a table (tables.py), as charts/, as exports/ and as JSON.

All of them rest on columns.py, which tells what a column holds, and numbers.py, which writes its values.
Fixed sentences go through `say` in phrases.py.
"""
