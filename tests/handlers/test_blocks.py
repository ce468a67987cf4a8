from dataclasses import replace

from hypothesis import given, settings
from hypothesis import strategies as st

from agent.answer import Answer, Draft, Part
from agent.warehouse.result import Result
from bot.playground.slack import links, pings, visible_text
from bot.playground.slack.validation import check_blocks
from handlers.blocks.answer import AnswerMessage, sql_message

PIECES = [
    "<!channel>",
    "@here",
    "<@U1>",
    "<http://a.io|b>",
    "www.a.com",
    "a@b.co",
    "http://10.0.0.1",
    "```",
    "&",
]
texts = st.lists(st.sampled_from([*PIECES, " ", "\n", "\x00", "😀" * 40, "字", "x" * 90]), max_size=4).map(
    "".join
)


def part_of(columns, rows, headline="Headline"):
    return Part(Draft("SELECT 1"), Result("SELECT 1", tuple(columns), tuple(map(tuple, rows))), headline)


@st.composite
def parts(draw):
    columns = draw(st.lists(texts, min_size=1, max_size=3))
    row = st.tuples(*[texts | st.none() | st.integers() for _ in columns])
    rows = draw(st.lists(row, max_size=3)) * draw(st.sampled_from([1, 40]))
    return Part(
        Draft("SELECT 1"), Result(f"SELECT '{draw(texts)}'", tuple(columns), tuple(rows)), draw(texts)
    )


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(parts(), max_size=3), texts, st.lists(texts.filter(str.strip), max_size=3))
def test_any_answer_is_valid_in_slack_and_neither_pings_nor_links(parts, text, extras):
    extras = tuple(extras)
    answer = Answer("id", "answered", f"A {text}", parts=tuple(parts), assumptions=extras, options=extras)
    answer = replace(answer, question=text, preferences=extras)
    built = AnswerMessage(answer, intro=text, shareable=True)
    for message in (built.with_table(), built.without_table(), sql_message(answer, answer.asker)):
        check_blocks(message["blocks"], lambda _: True)
        assert not pings(message) and not links(message)
    assert not pings(built.without_blocks()) and not links(built.without_blocks())


def test_eight_wide_results_fit_in_one_message_and_say_what_is_left_out():
    wide = [
        part_of("abc", [["x" * (150 if n == 0 else 1), n, "y"] for n in range(20)], f"Part {i}")
        for i in range(8)
    ]
    built = AnswerMessage(Answer("id", "answered", "\n".join(p.headline for p in wide), parts=tuple(wide)))
    check_blocks(built.with_table()["blocks"], lambda _: True)
    assert (
        visible_text(built.with_table()).count("of 20 rows")
        == sum(bool(grid.left_out) for grid in built.grids)
        == 8
    )


def test_the_notification_text_is_the_headline():
    answer = Answer("id", "answered", "R&D spent 1,204.50, up 3.2%.", parts=(part_of("a", [[1]]),))
    assert AnswerMessage(answer).with_table()["text"] == "R&amp;D spent 1,204.50, up 3.2%."
