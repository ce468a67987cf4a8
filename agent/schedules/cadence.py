"""When a schedule runs, by the clock on its owner's wall."""

from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, time, timedelta
from functools import partial
from typing import Literal
from zoneinfo import ZoneInfo

from dateutil import rrule

Unit = Literal["hour", "day", "week", "month"]
LAST_DAY = 31
SHORTEST_MONTH = 28
WORKING_DAYS = (0, 1, 2, 3, 4)
FULL_WEEKS = 4  # in every month


@dataclass(frozen=True)
class Cadence:
    unit: Unit
    at: time
    time_zone: str
    interval: int = 1  # for hours, a divisor of 24
    weekdays: tuple[int, ...] = ()  # Monday is 0
    # LAST_DAY is the last of any month. With weekdays it counts only those, so 1 may be the first Monday.
    day_of_month: int = 1
    since: date = date(2000, 1, 1)  # where an interval of days, weeks or months is counted from

    def next_after(self, moment: datetime) -> datetime:
        """A time that daylight saving skips comes an hour late. One that it repeats comes only once."""
        zone = ZoneInfo(self.time_zone)
        yesterday = self.day_of(moment) - timedelta(1)
        walls = self._rule(yesterday).xafter(datetime.combine(yesterday, time()))
        moments = (wall.replace(tzinfo=zone).astimezone(UTC) for wall in walls)
        return next(candidate for candidate in moments if candidate > moment)

    def starting(self, moment: datetime) -> Cadence:
        """Every second Monday begins with the next Monday."""
        return replace(self, since=self.day_of(replace(self, interval=1).next_after(moment)))

    def day_of(self, moment: datetime) -> date:
        return moment.astimezone(ZoneInfo(self.time_zone)).date()

    def _rule(self, near: date) -> rrule.rrule:
        start = datetime.combine(self.since if self.interval > 1 and self.unit != "hour" else near, self.at)
        if self.unit == "hour":
            hours = range(self.at.hour % self.interval, 24, self.interval)
            return rrule.rrule(rrule.DAILY, start, byhour=hours, byweekday=self.weekdays or None)
        if self.unit == "month":
            return self._monthly(start)
        if self.unit == "week":
            return rrule.rrule(rrule.WEEKLY, start, self.interval, byweekday=self.weekdays)
        return rrule.rrule(rrule.DAILY, start, self.interval)

    def _monthly(self, start: datetime) -> rrule.rrule:
        monthly = partial(rrule.rrule, rrule.MONTHLY, start, self.interval)
        nth = -1 if self.day_of_month == LAST_DAY else self.day_of_month
        if self.weekdays == WORKING_DAYS:
            return monthly(byweekday=self.weekdays, bysetpos=nth)
        if self.weekdays:
            return monthly(byweekday=[rrule.weekday(day, nth) for day in self.weekdays])
        # A shorter month's last day stands in for the 29th, 30th or 31st.
        days = range(min(self.day_of_month, SHORTEST_MONTH), self.day_of_month + 1)
        return monthly(bymonthday=days, bysetpos=-1)
