"""The `schedule` tool. The model says what it understood; code checks it and asks the owner to confirm."""

import re
from dataclasses import replace
from datetime import date, datetime, time
from decimal import Decimal
from typing import Annotated, Any, Literal, get_args

from dateutil.relativedelta import relativedelta
from pydantic import BaseModel, BeforeValidator, Field, model_validator

from agent.answer import Answer, Draft
from agent.errors import TallyError
from agent.model.conversation import Conversation
from agent.model.tools.arguments import Export, Text, Texts
from agent.periods import Calendar
from agent.present.language import known_language
from agent.present.phrases import say
from agent.present.text import one_line, shorten
from agent.run import Run
from agent.schedules.cadence import FULL_WEEKS, LAST_DAY, Cadence, Unit
from agent.schedules.condition import CannotJudge, Condition, Sign
from agent.schedules.plan import Plan
from agent.schedules.proposing import NeedsRepair, Proposer
from agent.schedules.rolling import CannotRoll
from agent.schedules.timetable import Timetable, require_room
from agent.store.schema import now
from agent.team import TimeZone, Weekday
from agent.warehouse.errors import QueryError, TooCostly

WEEKDAYS = [name[:3] for name in get_args(Weekday)]
USUAL_TIME = time(9)
QUESTION_LENGTH = 300
HOW_TO_ROLL = (
    "Call `schedule` again with `period`, and if need be `sql` and `question`. "
    "Write each period as a half-open range of literal dates."
)

_SEND = r"send|post|dm|message|ping|report|update|give|show|run|schick|sende|env[ií]|mand|envo[iy]|publi"
_REGULARLY = (
    r"(every|each) (\w+ )?(\w*day|morning|evening|night|minute|hour|week|month|quarter)"
    r"|(first|second|third|fourth|last) (\w+ )?\w*day of the (month|quarter)"
    r"|(hour|dai|night|week|month|quarter)ly\b(?=\W*$| (at|on|to|in|here)\b)"
    r"|jede[nr]? |(stünd|täg|wöchent|monat)lich\b|cada |tod[oa]s? |diariamente|chaque |to(us|utes) les "
)
SUGGESTS_A_SCHEDULE = re.compile(
    rf"\b({_SEND}).{{0,200}}\b({_REGULARLY})|^\W*({_REGULARLY}).{{0,200}}\b({_SEND})"
    r"|\b(alert|notify|remind|warn|ping) (me|us)|\b(tell (me|us)|let (me|us) know) (if|when|once|every|each)"
    r"|\b(an|my|this|the) alerts?\b|\bmy schedules?\b|^\W*(please )?(schedule|alert|subscribe|unsubscribe)\b"
    r"|\b(daily|weekly|monthly) (report|update|digest|summary)|\bstop (send|post)"
    r"|\b(benachrichtige?|bescheid|warne? mich|av[ií]s[ae](me|nos)?|notif[ií](que|ca|came|e|ez))\b"
    r"|\b(al[eé]rt(a|e|ez|ame)|pr[ée]v(iens|enez)|avertis(sez)?)\b"
    r"|每(天|日|周|週|月|个|小时|星期).{0,60}[发發推送告]|[发發推送].{0,60}每(天|日|周|週|月)|提醒|通知|就告诉|定时"
    r"|毎.{0,60}(送|教え|投稿|届け)|知らせ|アラート|たら.{0,20}教え",
    re.I | re.S,
)


class ScheduleCall(BaseModel):
    every: Literal["minute", "hour", "day", "week", "month", "quarter", "stop"] | None = None
    interval: Annotated[int, Field(ge=1, le=1440)] = 1
    weekdays: Texts = []
    day: Annotated[int, Field(ge=-1, le=LAST_DAY)] = 1
    at: Annotated[time | None, BeforeValidator(lambda given: _clock_time(str(given)))] = None
    time_zone: TimeZone | None = None
    here: bool = False
    sql: str = ""
    headline: Text = None
    question: Text = None
    period: Text = None
    column: Text = None
    alert_if: Sign | None = None
    value: Annotated[Decimal, Field(max_digits=30)] | None = None
    export: Export = None
    language: Text = None

    @model_validator(mode="before")
    @classmethod
    def _without_blanks(cls, given: dict[str, Any]) -> dict[str, Any]:
        """Some models fill in every parameter."""
        return {name: value for name, value in given.items() if value not in (None, "")}


class Unclear(TallyError):
    """The arguments make no schedule. The text is for the model."""


def may_schedule(run: Run) -> bool:
    question = run.question
    if not (question.asker.id and question.has_buttons):
        return False
    asked = [question.text, *(turn.question for turn in run.turns)]
    return run.last_answer is not None or any(SUGGESTS_A_SCHEDULE.search(text[:600]) for text in asked)


async def schedule(conversation: Conversation, /, **arguments: Any) -> str:
    call, run = ScheduleCall.model_validate(arguments), conversation.run
    if run.last_answer and run.language == "en":  # too few words to guess from
        run.language = run.last_answer.language
    run.language = known_language(call.language, run.language)
    try:
        conversation.outcome = await _refusal(conversation, call) or await _propose(conversation, call)
    except QueryError as error:
        return conversation.query_failed(call.sql, error)
    except NeedsRepair as error:
        conversation.sent_back = True
        return str(error)
    except (CannotRoll, CannotJudge, TooCostly, Unclear) as error:
        # The model has one more try. If that is no better, this is what the asker is told.
        conversation.stuck |= conversation.so_far is not None
        conversation.so_far = run.answer("declined", _excuse(error, run.language))
        return f"Error: {error} {HOW_TO_ROLL}" if isinstance(error, CannotRoll) else f"Error: {error}"
    return "Shown."


async def _refusal(conversation: Conversation, call: ScheduleCall) -> Answer | None:
    run, language = conversation.run, conversation.run.language
    if not (run.question.asker.id and run.question.has_buttons):
        return run.answer("declined", say(language, "Schedules and alerts are set up in Slack."))
    if call.every == "stop":
        text = say(language, "Your schedules and alerts are in my Home tab. Pause or delete them there.")
        return run.answer("answered", text)
    if call.every == "minute" and call.interval % 60:
        return run.answer("declined", say(language, "I can run a query once an hour at most."))
    existing = await Timetable(conversation.querier.history.store).of(run.question.asker.id)
    try:
        require_room(existing, language)
    except TallyError as error:
        return run.answer("declined", str(error))
    return None


async def _propose(conversation: Conversation, call: ScheduleCall) -> Answer:
    run, last = conversation.run, None if call.sql else conversation.run.last_answer
    proposer = Proposer(run, conversation.querier, now())
    drafts, question = _subject(conversation, call, last)
    queries = proposer.pin(
        drafts, question, call.period or "", await proposer.day_of(last) if last else run.today
    )
    plan = Plan(
        question=shorten(one_line(question), QUESTION_LENGTH),
        queries=queries,
        cadence=_cadence(call, run, proposer.now, conversation.querier.team.calendar),
        proposed_at=proposer.now,
        language=run.language,
        condition=_condition(call),
        here=call.here,
        own_zone=call.time_zone in (None, run.question.asker.time_zone),
        export=call.export or (last.export if last else None),
        # The last answer's words were cleared for its audience. New ones could repeat anything in the prompt.
        groups=last.groups if last else run.access.groups,
    )
    run.groups |= plan.groups
    return await proposer.propose(plan, insist=conversation.sent_back or last is not None)


def _subject(conversation: Conversation, call: ScheduleCall, last: Answer | None) -> tuple[list[Draft], str]:
    if last:
        return [part.draft for part in last.parts], last.question
    if not call.sql:
        raise Unclear("There is no earlier result, so give `sql` and `question`.")
    question = conversation.checked(call.question or conversation.run.in_context(), 1000, [call.sql])
    return [Draft(call.sql.strip(), call.headline or "")], question


def _condition(call: ScheduleCall) -> Condition | None:
    if call.alert_if and call.value is not None:
        return Condition(call.column or "", call.alert_if, call.value)
    if call.alert_if or call.value:
        raise Unclear("An alert needs both `alert_if` and `value`.")
    return None


def _cadence(call: ScheduleCall, run: Run, moment: datetime, calendar: Calendar) -> Cadence:
    unit, interval = _unit_and_interval(call)
    weekdays = _weekdays(call.weekdays)
    _refuse_impossible(unit, interval, weekdays, call.day)
    cadence = Cadence(
        unit="week" if unit == "day" and weekdays else unit,
        at=call.at or (time() if unit == "hour" else USUAL_TIME),
        time_zone=call.time_zone or run.question.asker.time_zone,
        interval=interval,
        weekdays=weekdays or ((calendar.week_start,) if unit == "week" else ()),
        day_of_month=LAST_DAY if call.day < 0 else max(call.day, 1),
    )
    if call.every == "quarter":
        return replace(cadence, since=_month_in_quarter(cadence, calendar.start_of("quarter", run.today)))
    return cadence.starting(moment) if interval > 1 and unit != "hour" else cadence


def _refuse_impossible(unit: Unit, interval: int, weekdays: tuple[int, ...], day: int) -> None:
    if unit == "hour" and 24 % interval:
        raise Unclear("An interval of hours must divide 24.")
    if weekdays and unit == "day" and interval > 1:
        raise Unclear("`weekdays` go with hours, weeks or months.")
    if weekdays and unit == "month" and day > FULL_WEEKS:
        raise Unclear(f"With `weekdays`, `day` says which of them in the month: 1 to {FULL_WEEKS}, or -1.")


def _unit_and_interval(call: ScheduleCall) -> tuple[Unit, int]:
    if call.every == "stop" or (call.every is None and not call.alert_if):
        raise Unclear("Give `every`.")
    every = call.every or ("day" if call.at or call.weekdays else "hour")
    if every == "minute":
        return "hour", call.interval // 60
    if call.interval > LAST_DAY:
        raise Unclear(f"`interval` is at most {LAST_DAY}.")
    return ("month", 3 * call.interval) if every == "quarter" else (every, call.interval)


def _month_in_quarter(cadence: Cadence, start: date) -> date:
    """A quarter's last day is in its third month."""
    return start + relativedelta(months=2 if cadence.day_of_month == LAST_DAY else 0)


def _weekdays(names: list[str]) -> tuple[int, ...]:
    short = {name[:3].lower() for name in names}
    if not short <= set(WEEKDAYS):
        raise Unclear(f"`weekdays` are among {', '.join(WEEKDAYS)}.")
    return tuple(sorted(map(WEEKDAYS.index, short)))


def _clock_time(text: str) -> time:
    match = re.fullmatch(r"(\d\d?)(?::(\d\d))?(?::00)?", text.strip())
    if not match:
        raise ValueError("give it as HH:MM, on the 24-hour clock")
    return time(int(match[1]), int(match[2] or 0))


def _excuse(error: TallyError, language: str) -> str:
    if isinstance(error, CannotRoll):
        return say(
            language,
            "I have not scheduled this: I cannot make its dates move, so you would get the same period every "
            "time. Ask again with a period such as “last week” or “the last 30 days”.",
        )
    if isinstance(error, TooCostly):
        return say(language, "I have not scheduled this: the query is too heavy to run unattended.")
    if isinstance(error, CannotJudge):
        return say(
            language,
            "I have not set this alert. It needs one number to watch, and to watch for a fall, "
            "a finished period: “tell me if yesterday's orders are below 50”.",
        )
    return say(language, "I could not make a schedule of that. Try “send me this every Monday at 9”.")
