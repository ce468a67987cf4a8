"""Which fonts a chart needs. A character that no font has is never drawn as a box."""

import unicodedata
from contextlib import suppress
from dataclasses import replace
from functools import cache, lru_cache

from matplotlib.font_manager import FontEntry, FontProperties, findfont, findSystemFonts, fontManager
from matplotlib.ft2font import FT2Font
from noto_cjk_sans_otc import FONT_PATH

from agent.present.charts.plan import ChartPlan

_MAIN = "DejaVu Sans"
_CJK_FACES = {"ja": 0, "ko": 1, "zh": 2}  # the same character is drawn differently in each
_AS_EMOJI = "\ufe0f"  # a mark that is no part of a word


@cache
def font_for(language: str, extra: tuple[str, ...], size: int, bold: bool) -> FontProperties:
    """The first two come in packages, so most charts look the same on a machine that has no fonts."""
    face = _CJK_FACES.get(language, _CJK_FACES["zh"])
    name, weight = f"Tally CJK {face}", 700 if bold else 400
    cjk = FontEntry(str(FONT_PATH), index=face, name=name, weight=weight, size="scalable")
    if cjk not in fontManager.ttflist:
        fontManager.ttflist.append(cjk)
    return FontProperties(family=[_MAIN, name, *extra], size=size, weight=weight)


def legible(plan: ChartPlan) -> ChartPlan | None:
    """With the machine's fonts for other scripts, and without stray symbols. None if words would be lost."""
    names = [*plan.labels, *(series.name for series in plan.series)]
    text = "".join([plan.title, plan.subtitle, plan.x_title, *plan.notes, *names])
    rare = [character for character in set(text) if not _is_packaged(character)]
    families = {character: _family_with(character) for character in rare}
    missing = [character for character, family in families.items() if not family]
    dropped = dict.fromkeys(map(ord, missing))
    if any(map(_is_part_of_a_word, missing)) or _look_alike(names, dropped):
        return None
    return replace(
        plan,
        fonts=tuple(sorted(set(families.values()) - {""})),
        title=_without(plan.title, dropped),
        subtitle=_without(plan.subtitle, dropped),
        x_title=_without(plan.x_title, dropped),
        labels=tuple(_without(label, dropped) for label in plan.labels),
        series=tuple(replace(series, name=_without(series.name, dropped)) for series in plan.series),
    )


def _is_part_of_a_word(character: str) -> bool:
    return unicodedata.category(character)[0] in "LMN" and character != _AS_EMOJI


def _look_alike(names: list[str], dropped: dict[int, None]) -> bool:
    """Whether only the dropped symbols told two names apart, or one from none."""
    return len({"", *(_without(name, dropped) for name in names)}) < len({"", *names})


def _without(text: str, dropped: dict[int, None]) -> str:
    return text.translate(dropped).strip() if dropped else text


def _is_packaged(character: str) -> bool:
    return any(font.get_char_index(ord(character)) for font in _packaged_fonts())


@cache
def _packaged_fonts() -> list[FT2Font]:
    return [FT2Font(findfont(_MAIN)), FT2Font(str(FONT_PATH))]


@lru_cache(maxsize=4096)
def _family_with(character: str) -> str:
    for family, path in _installed_families():
        with suppress(OSError, RuntimeError):  # removed or damaged since matplotlib listed it
            if FT2Font(path).get_char_index(ord(character)):
                return family
    return ""


@cache
def _installed_families() -> list[tuple[str, str]]:
    """Those without serifs first. Matplotlib's "Last Resort" has every character, as a box."""
    for path in set(findSystemFonts()) - {font.fname for font in fontManager.ttflist}:
        with suppress(OSError, RuntimeError):  # such as a font of coloured pictures
            fontManager.addfont(path)  # installed since matplotlib made its list
    paths = {font.name: font.fname for font in fontManager.ttflist if not font.name.startswith("Last Resort")}
    return sorted(paths.items(), key=lambda family: ("Sans" not in family[0], family[0]))
