"""Times every command, endpoint and Slack action, on a usual deployment and on one ten times as large.

    python -m scripts.bench_interfaces [PART...] [--embedded] [--seed N]

Tally runs as real processes, around PostgreSQL, the fake Slack and a model that answers at once. It needs
Linux. An action that does not have its effect ends the run.

Start at `__main__.py`. `company.py` and `past.py` make the inputs, and `trial.py` takes the measurements.
A new action goes in `commands.py`, `endpoints.py`, `asking.py` or `home.py`.
"""
