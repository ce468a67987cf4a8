"""Schedules and alerts. Start at plan.py, which is all that someone confirms.

proposing.py makes a plan, timetable.py stores it, and occasion.py is one run of it.
"""
