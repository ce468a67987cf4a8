from pathlib import Path

import pytest
import yaml

from bot.playground.slack.validation import check_blocks, check_view
from bot.playground.slack.wire import Refused


def load_cases(past_the_limit):
    class Loader(yaml.SafeLoader):
        pass

    def repeat(loader, node):
        item, times = loader.construct_sequence(node, deep=True)
        return item * times

    Loader.add_constructor("!repeat", repeat)
    Loader.add_constructor("!limit", lambda _, node: int(node.value) + past_the_limit)
    return yaml.load(Path(__file__).with_name("blocks.yaml").read_text("utf-8"), Loader)


AT, PAST = load_cases(0), load_cases(1)
WORD = {"type": "plain_text", "text": "a"}
MODAL = {"type": "modal", "title": WORD, "blocks": [{"type": "divider"}] * 100}


def no_images(slack_file):
    return False


@pytest.mark.parametrize("name", AT["limits"])
def test_a_limit_can_be_reached_but_not_passed(name):
    check_blocks(AT["limits"][name], no_images)

    with pytest.raises(Refused, match=r"at most|only_one_table_allowed|msg_blocks_too_long"):
        check_blocks(PAST["limits"][name], no_images)


@pytest.mark.parametrize("name", AT["refused"])
def test_a_malformed_block_is_refused(name):
    reason, blocks = AT["refused"][name]

    with pytest.raises(Refused, match=f"invalid_blocks: .*{reason}"):
        check_blocks(blocks, no_images)


@pytest.mark.parametrize(
    "change",
    [
        {"title": WORD | {"text": "a" * 25}},
        {"private_metadata": "a" * 3001},
        {"blocks": [{"type": "divider"}] * 101},
        {"blocks": AT["limits"]["tables in a message"]},
        {"blocks": [{"type": "markdown", "text": "a"}]},
        {"blocks": [{"type": "input", "label": WORD, "element": {"type": "plain_text_input"}}]},
    ],
)
def test_a_modal_has_limits_of_its_own(change):
    check_view(MODAL, "modal", no_images)

    with pytest.raises(Refused, match="invalid_arguments"):
        check_view(MODAL | change, "modal", no_images)
