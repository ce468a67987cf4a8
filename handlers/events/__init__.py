"""What Slack sends: one module for each kind of event. Start at messages.py."""
