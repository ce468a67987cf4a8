import asyncio
import math
import random
import warnings
from dataclasses import replace
from datetime import datetime, timedelta
from io import BytesIO
from itertools import combinations

import pytest
from hypothesis import given, settings
from PIL import Image

from agent.answer import Draft, Part
from agent.errors import TallyError
from agent.present.charts.drawing import fonts
from agent.present.charts.drawing.figure import draw_figure, draw_png
from agent.present.charts.drawing.fonts import legible
from agent.present.charts.plan import chart_kinds, plan_chart
from agent.present.charts.process import draw_chart, drawing_process
from agent.present.numbers import Style
from tests.agent.present.results import months, part_of, results

WORDS = ["A", "Rock", "$5 & $10", "乌鲁木齐", "Dvořák", "WWWWWWWWWWWWWWWWWWWWWWWW", "of the", "_x^{2"]


def bars(*labels, language="en"):
    return plan_chart(part_of("name orders", [(name, n) for n, name in enumerate(labels)]), Style(language))


def assert_labels_have_room(plan):
    figure = draw_figure(plan)
    boxes = [(text.get_text(), text.get_window_extent().padded(-2)) for text in figure.texts]
    for text, box in boxes:
        assert figure.bbox.contains(*box.min) and figure.bbox.contains(*box.max), (plan.kind, text)
    for (first, a), (second, b) in combinations(boxes, 2):
        assert not a.overlaps(b), (plan.kind, first, second)


def random_part(chance):
    def name():
        return " ".join(chance.choices(WORDS, k=chance.choice([1, 1, 2, 12])))

    count = chance.choice([2, 3, 7, 13, 30, 200])
    step = timedelta(minutes=chance.choice([1, 60, 1440, 10_080]))
    axis, keys = chance.choice(
        [
            ("month", months(count)),
            ("at", [datetime(2025, 12, 30) + n * step for n in range(count)]),
            ("hour", range(count)),
            ("week", [f"{name()} {n}" for n in range(count)]),
            ("name", [f"{name()}{n}" for n in range(count)]),
            ("name", [f"n{n}" for n in range(count)]),
        ]
    )
    scale, low = 10 ** chance.randint(-7, 13), chance.choice([-1, 0, 0, 0.9999])
    splits = [f"{name()}{n}" for n in range(chance.choice([1, 1, 2, 9]))]
    rows = [
        (
            key,
            split,
            chance.uniform(low, 1) * scale if chance.random() < 0.95 else None,
            chance.random() * scale,
        )
        for key in keys
        for split in splits
    ]
    title = "_".join(["revenue"] * chance.choice([1, 12]))
    part = part_of(
        f"{axis} kind {title} other", rows, additive=[2], last_period_incomplete=chance.random() < 0.3
    )
    return replace(part, scope=chance.choice(["", name()]))


@pytest.mark.parametrize("seed", range(40))
def test_labels_neither_overlap_nor_leave_the_figure(seed):
    chance = random.Random(seed)
    part, style = random_part(chance), Style(chance.choice(["en", "de", "zh", "pt"]), "USD")
    assert chart_kinds(part)
    for kind in chart_kinds(part):
        assert_labels_have_room(plan_chart(part, style, kind))


@pytest.mark.filterwarnings("ignore:Glyph")
@settings(derandomize=True, deadline=None, database=None, max_examples=200)
@given(results(most_columns=3))
def test_every_kind_that_is_offered_can_be_drawn(result):
    part = Part(Draft(result.sql), result, "", additive=frozenset({0, 1, 2}))
    for kind in chart_kinds(part):
        plan = plan_chart(part, Style(), kind)
        assert plan.kind == kind and plan.alt_text
        assert draw_png(plan).startswith(b"\x89PNG")


@pytest.mark.parametrize("language", ["en", "ja"])
def test_chinese_japanese_korean_and_accents_have_glyphs(language):
    with warnings.catch_warnings(record=True) as missing:
        warnings.simplefilter("always")
        draw_png(bars("北京 臺灣", "とうきょう", "서울", "Łódź Việt Ελλάδα Київ", language=language))
    assert not missing


@pytest.mark.filterwarnings("error")
def test_a_script_that_only_another_font_has_is_drawn_in_it():
    plan = legible(bars("𝐀𝐁", "b"))  # matplotlib's own fonts for mathematics have these
    assert plan.fonts and draw_png(plan)


def test_a_symbol_without_a_font_is_left_out():
    assert legible(bars("Tea \U0010fffd", "Mugs")).labels == ("Mugs", "Tea")


@pytest.mark.parametrize("label", ["Tea \U00016b00", "\U0010fffd", "Mugs\U0010fffd"])
def test_a_chart_whose_labels_cannot_be_read_is_not_drawn(label, monkeypatch):
    monkeypatch.setattr(fonts, "_family_with", lambda character: "")
    assert legible(bars(label, "Mugs")) is None


async def test_the_asker_is_told_of_a_missing_font():
    with pytest.raises(TallyError, match="No font"):
        await draw_chart(bars("\U0010fffd", "Mugs"))


def test_dollar_signs_are_not_mathematics():
    figure = draw_figure(bars(r"$\frac{$", "$5 or $10"))
    figure.canvas.draw()
    assert r"$\frac{$" in [text.get_text() for text in figure.texts]


def test_a_missing_month_breaks_the_line():
    rows = [(month, 5) for month in months(8) if month.month != 4]
    line = draw_figure(plan_chart(part_of("month orders", rows), Style())).axes[0].lines[-1]
    assert [math.isnan(y) for y in line.get_ydata()] == [month.month == 4 for month in months(8)]


def test_bars_start_at_zero():
    plan = plan_chart(part_of("team score", [("a", 1001), ("b", 1002)]), Style())
    assert draw_figure(plan).axes[0].get_ylim()[0] == 0


async def test_charts_drawn_at_once_each_get_their_own_image():
    plans = [bars("a", f"b{n}") for n in range(3)]
    images = await asyncio.gather(*map(draw_chart, plans))
    assert images == [draw_png(plan) for plan in plans]
    assert Image.open(BytesIO(images[0])).width == 1200


async def test_drawing_goes_on_after_its_process_is_killed():
    drawing_process().kill()
    assert (await draw_chart(bars("a", "b"))).startswith(b"\x89PNG")


async def test_a_chart_that_cannot_be_drawn_is_a_plain_error():
    with pytest.raises(TallyError, match="could not be drawn"):
        await draw_chart(replace(bars("a", "b"), series=()))
