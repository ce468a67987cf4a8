"""Reading a message as its author typed it, and telling a question from chatter."""

import re
from xml.sax.saxutils import unescape

_TOKEN = re.compile(r"<([^<>|]*)(?:\|([^<>]*))?>")
_TYPED = str.maketrans({"‘": "'", "’": "'", "“": '"', "”": '"', "\u00a0": " ", "\x00": None})
_EMOJI = re.compile(r"(?<![\w]):[a-z0-9_+'-]+:(?!\w)")
_POLITE_EMOJI = re.compile(r"(?<!\w):(pray|wave|\+1|thumbsup|\w{0,20}smil\w{1,20}|blush|skin-tone-\d):")
_SOMEONE = re.compile(r"<(?:@(\w+)|!(?:here|channel|everyone|subteam))")

_PLEASANTRY = re.compile(
    r"\b(thanks?|thx|ty|tysm|cheers|ta|merci|danke?|gracias|obrigad[oa]|谢谢|多谢|好的|ありがとう\w*|ok|okay|k+"
    r"|cool|nice|great|perfect|awesome|amazing|excellent|brilliant|lovely|neat|sweet|good|fine|wow|whoa|lol"
    r"|lmao|(ha){2,}|hm+|oh|ah|interesting|noted|understood|agreed|gotcha|got it|helpful|useful|appreciated?"
    r"|love|makes sense|lgtm|bye|np|indeed|exactly)\b"
)
_FILLER = re.compile(
    r"\b(that's|it's|an?|the|you|u|so|very|much|lots?|many|thats?|this|its?|is|was|really|super|one|job"
    r"|work|stuff|all|i|we|me|to|for|again|tally|bot|team|everyone|folks|guys|what|needed|wanted|just"
    r"|and|know|help|quick|answer|reply|looks|sounds|beaucoup|schön|vielen|muchas)\b"
)
# People telling each other what they will do, or where they are.
_ASIDE = re.compile(
    r"\b(i'll|we'll|i will|we will|i'?m (going|gonna|off|heading)|will do|brb|afk|ttyl|fyi|see (you|ya)"
    r"|(for|to|at|after) lunch|^(hi|hello|hey)\W*$|good (morning|night)"
    r"|let'?s (discuss|talk|chat|meet|sync|grab|catch up|circle back))\b"
)
_REQUEST = re.compile(r"\b(need|want|show|give|send|list|how (many|much)|what|which|by|per|instead|only)\b")


def mentions(text: str, user_id: str) -> bool:
    return f"<@{user_id}>" in text or f"<@{user_id}|" in text


def as_typed(text: str, bot_user_id: str) -> str:
    """Without Tally's own name, and without the links and escapes that Slack adds."""
    text = _TOKEN.sub(lambda token: _unwrap(token[1], token[2], bot_user_id), text)
    text = _POLITE_EMOJI.sub("", unescape(text)).translate(_TYPED).encode(errors="replace").decode()
    return re.sub(r"[ \t]+", " ", text).strip().removeprefix(",").removeprefix(": ").strip()


def is_pleasantry(typed: str) -> bool:
    rest, found = _PLEASANTRY.subn("", _EMOJI.sub(" ", typed.lower()))
    return found > 0 and not re.search(r"[\w?]", _FILLER.sub("", rest))


def is_chatter(text: str, typed: str) -> bool:
    """Whether a message in a thread that does not name Tally is plainly not meant for it."""
    words = _EMOJI.sub(" ", typed.lower())
    if _SOMEONE.search(text) or not re.search(r"\w", words) or is_pleasantry(typed):
        return True
    return bool(_ASIDE.search(words)) and not _REQUEST.search(words)


def _unwrap(target: str, shown: str | None, bot_user_id: str) -> str:
    if target == f"@{bot_user_id}":
        return ""
    if target.startswith(("@", "#")):
        return target[0] + (shown or target[1:]).lstrip("@#")
    if target.startswith("!"):
        return shown or f"@{target[1:]}"
    return shown or target.removeprefix("mailto:")
