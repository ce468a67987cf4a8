"""Look a query and its result over for the ways in which SQL runs and is wrong."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from types import ModuleType
from typing import Any

import structlog

from agent.checks.arithmetic import averaged_averages, distinct_amounts, integer_division, summed_distincts
from agent.checks.dates import bare_year, data_ends, gaps, last_day, partial_period
from agent.checks.dates.timeline import dates_used, work_out_bounds
from agent.checks.filters import dropped_nulls, loose_like, not_in_null, precedence, stored_values
from agent.checks.finding import Finding, Review, Subject
from agent.checks.inquiry import Inquiry
from agent.checks.joins import counted_blanks, counted_rows, dropped_zeros, fan_out, merged_names, wrong_key
from agent.checks.rankings import null_first, ties, ties_in_groups, unasked_limit
from agent.checks.reading.additive import additive_columns
from agent.checks.reading.outline import Block, Outline
from agent.checks.reading.syntax import with_sums
from agent.knowledge.search import Knowledge
from agent.warehouse.gate import Access, Warehouse

__all__ = ["Review", "Subject", "review"]

# A check is a module with `suspects(block)`, which reads only the syntax and the catalog, and
# `async confirm(suspect, block, inquiry) -> Finding | None`. The gravest come first, as time may run out.
CHECKS: tuple[ModuleType, ...] = (
    wrong_key,
    fan_out,
    stored_values,
    bare_year,
    not_in_null,
    precedence,
    integer_division,
    last_day,
    counted_rows,
    counted_blanks,
    distinct_amounts,
    summed_distincts,
    data_ends,
    partial_period,
    null_first,
    ties,
    ties_in_groups,
    unasked_limit,
    merged_names,
    dropped_zeros,
    gaps,
    loose_like,
    dropped_nulls,
    averaged_averages,
)
BUDGET_SECONDS = 2.0
MAX_SUSPECTS_PER_CHECK = 50
MAX_FINDINGS_PER_CHECK = 3
READINGS_KEPT = 256

log = structlog.get_logger()


@dataclass(frozen=True)
class Reading:
    """All that depends only on the SQL and on what the asker may see."""

    outline: Outline
    additive: frozenset[int]
    suspects: dict[ModuleType, list[tuple[Any, Block]]]


async def review(
    subject: Subject, warehouse: Warehouse, knowledge: Knowledge, budget_seconds: float = BUDGET_SECONDS
) -> Review:
    """Never raises: a fault in a check must not cost the asker the answer."""
    try:
        reading = _read(subject.result.sql, subject.access, warehouse)
        inquiry = Inquiry(subject, reading.outline, warehouse, knowledge, budget_seconds)
        return await _inquire(reading, inquiry)
    except Exception as error:
        log.warning("review_failed", error=type(error).__name__)
        return Review()


@lru_cache(maxsize=READINGS_KEPT)
def _read(sql: str, access: Access, warehouse: Warehouse) -> Reading:
    query, catalog = warehouse.check(sql, access), access.catalog
    tables = [catalog.tables[key] for key in query.tables if key in catalog.tables]
    outline = Outline(with_sums(query.tree, sql), tables, catalog.default_schema, warehouse.dialect.name)
    additive = additive_columns(outline)
    return Reading(outline, additive, {check: _suspects(check, outline) for check in CHECKS})


def _suspects(check: ModuleType, outline: Outline) -> list[tuple[Any, Block]]:
    with _isolated(check, outline):
        found = ((suspect, block) for block in outline.blocks for suspect in check.suspects(block))
        return list(islice(found, MAX_SUSPECTS_PER_CHECK))
    return []


async def _inquire(reading: Reading, inquiry: Inquiry) -> Review:
    reading.outline.steps = 0
    await work_out_bounds(inquiry)
    dates = dates_used(inquiry)
    findings = []
    for check, suspects in reading.suspects.items():
        findings += await _confirmed(check, suspects, inquiry)
    sums_mislead = any(finding.check in ("unasked_limit", "fan_out") for finding in findings)
    return Review(
        findings=tuple(dict.fromkeys(findings)),
        tie=inquiry.tie,
        no_data_after=inquiry.no_data_after,
        last_period_incomplete=inquiry.last_period_incomplete,
        dates=dates,
        additive=frozenset() if sums_mislead or inquiry.result.truncated else reading.additive,
        filled=inquiry.filled,
        groups=frozenset(inquiry.groups),
    )


async def _confirmed(check: ModuleType, suspects: list[tuple[Any, Block]], inquiry: Inquiry) -> list[Finding]:
    findings: list[Finding] = []
    for suspect, block in suspects:
        with _isolated(check, inquiry.outline):
            if finding := await check.confirm(suspect, block, inquiry):
                findings.append(finding)
        if len(findings) == MAX_FINDINGS_PER_CHECK:
            break
    return findings


@contextmanager
def _isolated(check: ModuleType, outline: Outline) -> Iterator[None]:
    """Neither a fault in one check nor the steps that it takes may stop the others."""
    outline.steps = 0
    try:
        yield
    except Exception as error:
        log.warning("check_failed", check=check.__name__, error=type(error).__name__)
