import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.playground.slack.text import as_delivered
from handlers.events.wording import as_typed, is_chatter


@pytest.mark.parametrize(
    ("delivered", "typed"),
    [
        ("<@UBOT> revenue", "revenue"),
        ("<@UBOT|tally>: hey <@UBOT>  revenue :pray::skin-tone-2:", "hey revenue"),
        ("<@UBOT> sales of <@U1> in <#C1|north>", "sales of @U1 in #north"),
        ("&amp;lt; and &lt;@UBOT&gt;", "&lt; and <@UBOT>"),
        (
            "<https://a.io/?x=1&amp;y=2> at 10:30:15 in :flag-ca:",
            "https://a.io/?x=1&y=2 at 10:30:15 in :flag-ca:",
        ),
        ("what’s \x00up\ud800", "what's up?"),
    ],
)
def test_a_message_is_read_as_it_was_typed(delivered, typed):
    assert as_typed(delivered, "UBOT") == typed


@settings(derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(["orders.id", "a@b.co", "<", ">", "&", "&lt;", "|", "x", "http://a.io/b"])))
def test_whatever_slack_adds_to_a_message_is_taken_off_again(words):
    assert as_typed(as_delivered(" ".join(words)), "UBOT") == " ".join(words)


@pytest.mark.parametrize(
    "text",
    [
        "thanks!",
        "Thank you so much :tada:",
        "nice, that's exactly what I needed",
        "lol",
        ":+1:",
        "ok got it",
        "<@U2> can you check this?",
        "<!here> look",
        "brb lunch",
        "let's discuss tomorrow",
        "谢谢",
    ],
)
def test_chatter_is_recognised(text):
    assert is_chatter(text, as_typed(text, "UBOT"))


@pytest.mark.parametrize(
    "text",
    [
        "just usa",
        "2024",
        "no i meant units not $",
        "thanks! and by month?",
        "that looks off, finance has 477",
        "yes",
        "why?",
        "I'll need it by week",
        "great, now top 3",
        "按月",
        "Run anyway",
    ],
)
def test_a_follow_up_is_not_chatter(text):
    assert not is_chatter(text, as_typed(text, "UBOT"))
