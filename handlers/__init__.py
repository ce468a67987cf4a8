"""Slack only: events in, messages out, each exactly once.

A question passes through four files:

    events/messages.py    makes an inbox entry of the event, and stores it before Slack is acknowledged
    inbox/runner.py       takes the conversation's oldest entry, under a lease
    replies/reply.py      identifies the asker, asks the analyst, and chooses the thread or the DM
    replies/sender.py     posts the message that blocks/answer.py built, once

app.py says which handler gets which event, and desk.py holds the long-lived objects that they all use.
A new button goes through `on_press` in events/buttons.py. To post a finished answer once, under the audience
rules, call `desk.queue.deliver`.
"""
