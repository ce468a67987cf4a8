"""A page that plays Slack for the real handlers, and the strict Slack behind it.

Start at page.py, which serves static/. visitor.py has what the page shows and what it can do there, and
slack/ is the fake that the tests use too.
"""
