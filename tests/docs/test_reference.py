"""The manual names every setting, and nothing that does not exist."""

import re

import pytest

from agent.team import Team
from bot.setup.environment import VARIABLES
from tests.docs.manual import COMMANDS, PAGES, ROOT

MANUAL = "\n".join(page.text for page in PAGES)


def test_every_setting_is_documented():
    page = (ROOT / "docs/settings.md").read_text()
    assert [name for name in VARIABLES if f"`{name}`" not in page] == []
    assert [key for key in Team.model_fields if not re.search(rf"`{key}[`.]", MANUAL)] == []


def test_the_docs_name_no_setting_that_does_not_exist():
    assert set(re.findall(r"\bTALLY_[A-Z_]+[A-Z]", MANUAL + (ROOT / ".env.example").read_text())) <= {
        *VARIABLES
    }


def test_the_docs_use_only_commands_and_options_that_exist():
    for line in re.findall(r"(?:^|`)tally ([a-z][^`\n|]*)", MANUAL, re.M):
        typed = f"tally {line} "
        matching = [
            c for name, c in COMMANDS.items() if typed.startswith(f"{name} ") or name.startswith(typed)
        ]
        options = {
            name for command in matching for p in command.params for name in (*p.opts, *p.secondary_opts)
        }
        assert matching and set(re.findall(r"--[a-z-]+", line)) <= options | {"--help"}, line


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.text):
        path = page.path.parent / target if target else page.path
        assert path.exists(), target
        headings = re.findall(r"^#+ (.*)", path.read_text(), re.M) if anchor else []
        assert not anchor or anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]
