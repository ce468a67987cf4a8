"""What Tally knows of the warehouse, and one search over it. Start at `search.py`.

`Knowledge.gather` takes the asker's `view` of the warehouse, lets the `finder` search it, and fits what was
found into a `context` for the first prompt.

- `tables/`: which tables a question needs, how they join, and how they are written for the model.
- `values/`: reading stored values, and finding those that a question mentions.
- `glossary`, `documents`, `examples`, `preferences` and `dbt`: what people have taught.
- `screen`: what of people's text an asker may be shown.
- `words`, `keywords`, `embedding` and `vectors`: matching by spelling and by meaning.
"""
