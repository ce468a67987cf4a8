"""What a slot is filled with, and carrying a verified query's headline over to it."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from agent.gold.slots.literals import Literal
from agent.gold.wording import words_of

PLACEHOLDER = re.compile(r"(\{[^{}]*\})")
# Words that stay true whatever fills the slots. Any other could be "Canadian" or "December".
NEUTRAL = frozenset(
    words_of(
        "a an the is are was were be been has have had there it its they their this that these those of in "
        "on at to for from by with and or as per each all across over out up than which who most least more "
        "top best worst first latest highest lowest largest smallest biggest total totals totalled totaled "
        "overall average altogether combined together number count lead leads led leading followed came "
        "come comes brought bring made make sold sell spent spend placed bought earned reached peaked peak "
        "peaking ranks ranked ranging ranged stood took got went worth ending ended here shown listed found "
        "value one ahead high low rated selling seller "
    )
)


@dataclass(frozen=True)
class Change:
    old: str  # a pattern for the ways that a headline may write what the slot held
    new: str


@dataclass(frozen=True)
class Fill:
    bound: dict[Literal, str]  # the new SQL of each literal; empty if the slot holds what it always did
    shown: str
    changes: tuple[Change, ...] = ()


def rewrite_headline(headline: str, changes: Sequence[Change], still_true: Collection[str]) -> str:
    """The headline for the new values, or nothing if any word of it might still describe the old ones."""
    if not changes:
        return headline
    if any(brace in change.new for change in changes for brace in "{}"):
        return ""
    old = re.compile("|".join(rf"(?<!\w)(?P<c{i}>{c.old})(?!\w)" for i, c in enumerate(changes)), re.I)
    pieces = PLACEHOLDER.split(headline)
    if not _is_neutral(old.sub(" ", " ".join(pieces[::2])), still_true):
        return ""
    pieces[::2] = [old.sub(lambda m: changes[int(str(m.lastgroup)[1:])].new, text) for text in pieces[::2]]
    text = "".join(pieces)
    return text[:1].upper() + text[1:]


def _is_neutral(text: str, still_true: Collection[str]) -> bool:
    known = {word.removesuffix("s") for word in NEUTRAL.union(still_true)}
    words = [word for word in words_of(text) if word[0].isalnum() and word != "s"]
    return all(word.removesuffix("'s").removesuffix("s") in known for word in words)
