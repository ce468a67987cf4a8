import random
from datetime import UTC, datetime, time, timedelta
from zoneinfo import ZoneInfo

import pytest

from agent.schedules.cadence import LAST_DAY, WORKING_DAYS, Cadence
from agent.schedules.wording import cadence_text

NEW_YORK = "America/New_York"


def runs(cadence, after, count):
    zone, found = ZoneInfo(cadence.time_zone), []
    moment = datetime.fromisoformat(after).replace(tzinfo=zone).astimezone(UTC)
    cadence = cadence.starting(moment)
    for _ in range(count):
        moment = cadence.next_after(moment)
        found.append(f"{moment.astimezone(zone):%m-%d %H:%M %Z}")
    return found


def test_nine_stays_nine_through_daylight_saving():
    mondays = Cadence("week", time(9), NEW_YORK, weekdays=(0,))
    assert runs(mondays, "2025-03-01", 2) == ["03-03 09:00 EST", "03-10 09:00 EDT"]


def test_a_skipped_time_runs_an_hour_late():
    nightly = Cadence("day", time(2, 30), NEW_YORK)
    assert runs(nightly, "2025-03-08", 3) == ["03-08 02:30 EST", "03-09 03:30 EDT", "03-10 02:30 EDT"]


def test_a_repeated_time_runs_once():
    nightly = Cadence("day", time(1, 30), NEW_YORK)
    assert runs(nightly, "2025-11-02", 2) == ["11-02 01:30 EDT", "11-03 01:30 EST"]


def test_an_hourly_run_is_not_doubled_by_a_skipped_hour():
    hourly = Cadence("hour", time(), NEW_YORK)
    assert runs(hourly, "2025-03-09 00:30", 3) == ["03-09 01:00 EST", "03-09 03:00 EDT", "03-09 04:00 EDT"]


@pytest.mark.parametrize(
    ("day", "expected"),
    [(31, ["01-31", "02-29", "03-31", "04-30"]), (30, ["01-30", "02-29", "03-30", "04-30"])],
)
def test_a_short_month_runs_on_its_last_day(day, expected):
    monthly = Cadence("month", time(9), "UTC", day_of_month=day)
    assert [run[:5] for run in runs(monthly, "2024-01-02", 4)] == expected


@pytest.mark.parametrize(
    ("weekdays", "nth", "words", "expected"),
    [
        ((0,), 1, "first Monday", ["02-03", "03-03", "04-07"]),
        ((4,), LAST_DAY, "last Friday", ["01-31", "02-28", "03-28"]),
        ((0, 3), 2, "second Monday and Thursday", ["01-09", "01-13", "02-10"]),
        (WORKING_DAYS, 1, "first weekday", ["02-03", "03-03", "04-01"]),
    ],
)
def test_a_month_may_count_weekdays(weekdays, nth, words, expected):
    monthly = Cadence("month", time(9), "UTC", weekdays=weekdays, day_of_month=nth)
    assert [run[:5] for run in runs(monthly, "2025-01-07", 3)] == expected
    assert cadence_text(monthly, "en") == f"every month on its {words} at 09:00 (UTC)"


def test_every_second_monday_begins_with_the_next_one():
    fortnightly = Cadence("week", time(9), "UTC", interval=2, weekdays=(0,))
    assert [run[:5] for run in runs(fortnightly, "2025-01-07", 3)] == ["01-13", "01-27", "02-10"]


def test_runs_always_move_forward_and_never_skip_a_day():
    chance = random.Random(8)
    for zone in (
        "Australia/Lord_Howe",
        "America/Santiago",
        "Europe/London",
        "Africa/Cairo",
        "Asia/Kathmandu",
    ):
        daily = Cadence("day", time(chance.choice([0, 1, 2, 23]), chance.choice([0, 15, 45])), zone)
        moment = daily.next_after(datetime(2025, 1, 1, tzinfo=UTC))
        for _ in range(365):
            before, moment = moment, daily.next_after(moment)
            assert timedelta(hours=23) <= moment - before <= timedelta(hours=25)


@pytest.mark.parametrize(
    ("cadence", "text"),
    [
        (Cadence("week", time(9), NEW_YORK, weekdays=(0,)), "every Monday at 09:00 (America/New York)"),
        (Cadence("week", time(8), "UTC", weekdays=(0, 1, 2, 3, 4)), "every Monday to Friday at 08:00 (UTC)"),
        (Cadence("week", time(9), "UTC", 2, (0, 3)), "every 2 weeks on Monday and Thursday at 09:00 (UTC)"),
        (Cadence("month", time(9), "UTC", day_of_month=31), "every month on its last day at 09:00 (UTC)"),
        (Cadence("hour", time(), "UTC"), "every hour (UTC)"),
        (Cadence("hour", time(9), "UTC", 6), "every 6 hours, counted from 09:00 (UTC)"),
    ],
)
def test_a_cadence_is_put_in_words(cadence, text):
    assert cadence_text(cadence, "en") == text
