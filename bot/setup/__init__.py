"""Setting Tally up, and finding out what is wrong with a set-up.

Start at doctor.py, which lists the checks. Each takes the settings and returns findings. init.py asks for
the settings, and tests the answers with the same checks.
"""
