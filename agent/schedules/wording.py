"""A plan in words. Code writes them, so what someone confirms is what will run."""

import re
from collections.abc import Iterator
from datetime import datetime
from zoneinfo import ZoneInfo

from babel.dates import format_date, get_day_names
from babel.lists import format_list

from agent.answer import Part
from agent.periods import Calendar, describe_dates
from agent.present.columns import title_of
from agent.present.numbers import Style, format_number
from agent.present.phrases import say
from agent.schedules.cadence import LAST_DAY, SHORTEST_MONTH, WORKING_DAYS, Cadence
from agent.schedules.condition import Condition
from agent.schedules.plan import Plan


def proposal_text(plan: Plan, part: Part | None, calendar: Calendar) -> str:
    language, first = plan.language, plan.cadence.next_after(plan.proposed_at)
    if plan.condition:
        lines = [say(language, "Set this alert? “{question}”", question=plan.question)]
        lines.append(
            say(language, "Alert when: {condition}", condition=condition_text(plan.condition, language))
        )
        lines += [_value_now(plan, plan.condition, part)] if part else []
    else:
        lines = [say(language, "Schedule this? “{question}”", question=plan.question)]
    lines.append(say(language, "Runs: {when}", when=cadence_text(plan.cadence, language)))
    lines.append(say(language, "First run: {moment}", moment=moment_text(first, plan.cadence, language)))
    lines += [_destination(plan), *dict.fromkeys(_dates(plan, first, calendar))]
    return "\n• ".join(lines)


def cadence_text(cadence: Cadence, language: str) -> str:
    often, zone = _how_often(cadence, language), cadence.time_zone.replace("_", " ")
    if cadence.unit == "hour" and cadence.interval == 1 and not cadence.at.minute:
        return f"{often} ({zone})"
    at = f"{cadence.at:%H:%M}"
    if cadence.unit == "hour":
        return say(language, "{often}, counted from {time} ({zone})", often=often, time=at, zone=zone)
    return say(language, "{often} at {time} ({zone})", often=often, time=at, zone=zone)


def moment_text(moment: datetime, cadence: Cadence, language: str) -> str:
    local = moment.astimezone(ZoneInfo(cadence.time_zone))
    day = format_date(local, "full", locale=_locale(language))
    return re.sub(r"\s", " ", f"{day}, {local:%H:%M}")


def condition_text(condition: Condition, language: str) -> str:
    values = {
        "name": title_of(condition.column),
        "value": format_number(condition.threshold, Style(language)),
    }
    return {
        ">": say(language, "{name} above {value}", **values),
        ">=": say(language, "{name} at least {value}", **values),
        "<": say(language, "{name} below {value}", **values),
        "<=": say(language, "{name} at most {value}", **values),
        "=": say(language, "{name} exactly {value}", **values),
    }[condition.sign]


def _how_often(cadence: Cadence, language: str) -> str:
    count = cadence.interval
    once, several = {
        "hour": (say(language, "every hour"), say(language, "every {count} hours", count=count)),
        "day": (say(language, "every day"), say(language, "every {count} days", count=count)),
        "week": (say(language, "every week"), say(language, "every {count} weeks", count=count)),
        "month": (say(language, "every month"), say(language, "every {count} months", count=count)),
    }[cadence.unit]
    often, days = once if count == 1 else several, _days(cadence, language)
    if cadence.unit == "week" and count == 1:
        return say(language, "every {days}", days=days)
    return say(language, "{often} on {days}", often=often, days=days) if days else often


def _days(cadence: Cadence, language: str) -> str:
    if cadence.unit != "month":
        return _weekdays(cadence, language)
    if cadence.weekdays:
        return _nth_weekdays(cadence, language)
    if cadence.day_of_month == LAST_DAY:
        return say(language, "its last day")
    if cadence.day_of_month > SHORTEST_MONTH:
        return say(language, "day {day} (or the last day of a shorter month)", day=cadence.day_of_month)
    return say(language, "day {day}", day=cadence.day_of_month)


def _weekdays(cadence: Cadence, language: str) -> str:
    names = get_day_names(locale=_locale(language))
    if cadence.weekdays == WORKING_DAYS:
        return say(language, "{first} to {last}", first=names[0], last=names[4])
    return format_list([names[day] for day in cadence.weekdays], locale=_locale(language))


def _nth_weekdays(cadence: Cadence, language: str) -> str:
    days = say(language, "weekday") if cadence.weekdays == WORKING_DAYS else _weekdays(cadence, language)
    return {
        1: say(language, "its first {days}", days=days),
        2: say(language, "its second {days}", days=days),
        3: say(language, "its third {days}", days=days),
        4: say(language, "its fourth {days}", days=days),
        LAST_DAY: say(language, "its last {days}", days=days),
    }[cadence.day_of_month]


def _value_now(plan: Plan, condition: Condition, part: Part) -> str:
    language, known = plan.language, [value for value in condition.values(part) if value is not None]
    if not known:
        return say(language, "Now: no value.")
    if len(known) > 1:
        return say(
            language,
            "Now: true for {count} of {rows} rows. I will tell you when it becomes true for another.",
            count=sum(map(condition.holds_for, known)),
            rows=len(known),
        )
    value = format_number(float(known[0]), Style(language))
    if plan.met:
        return say(
            language,
            "Now: {value}, so it is true already. I will tell you when it becomes true again.",
            value=value,
        )
    return say(language, "Now: {value}", value=value)


def _destination(plan: Plan) -> str:
    if plan.here:
        return say(plan.language, "Sent to: where you asked, or to you alone if anyone there may not see it")
    return say(plan.language, "Sent to: you, in a direct message")


def _dates(plan: Plan, first: datetime, calendar: Calendar) -> Iterator[str]:
    language, day = plan.language, plan.cadence.day_of(first)
    for query in plan.queries:
        if query.reads_the_clock:
            yield say(language, "Dates: the query works them out on the day that it runs")
        elif query.marks:
            dates = "; ".join(describe_dates(*ends, language) for ends in query.covers(day, calendar))
            yield say(language, "Dates: they move with each run (first run: {dates})", dates=dates)
        elif query.fixed_dates:
            yield say(language, "Dates: fixed. They are the same in every run")


def _locale(language: str) -> str:
    return "en_GB" if language == "en" else language
