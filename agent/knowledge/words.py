"""Text as words: folded, split and stemmed the same way for questions, names and values."""

import hashlib
import re
import unicodedata
from functools import lru_cache

import Stemmer

# Thai, Lao, Myanmar, Khmer, kana, Han and Hangul: words have no spaces, or take endings without one.
UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
IS_UNSPACED = re.compile(f"[{UNSPACED}]")
_LETTER = f"(?:[^\\W_{UNSPACED}]|[\u0900-\u0dff])"  # Indic vowel signs are marks, which \w leaves out
TOKEN = re.compile(f"[{UNSPACED}]|{_LETTER}+(?:[+#]+(?!\\w))?")
_RUN = re.compile(f"[{UNSPACED}]+|{_LETTER}+")
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})|(?<=[A-Za-z]{2})(?=\d)")
_ACCENT = re.compile("[\u0300-\u036f]")
_STRUCK = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe"})

STOP_WORDS = frozenset(
    """a about above across after again all along also am among an and any are as at be been before being
    below between both but by can could did do does doing done during each either every few find for
    from get give had has have having he hello her here hey hi him his how i if in into is it its just
    let many may me mean means more most much must my neither no nor not of off on once only or other
    our out over per please s same shall she should so some such t tell than thanks that the their
    them then there these they this those through to too under until up us very via was we were what
    whats when where whether which while who whom whose why will with within without would yes you
    your
    """.split()  # noqa: SIM905
)
# Words with which people ask about any data. They say little about which data.
ASKING_WORDS = frozenset(
    """amount ascending average best biggest bottom compare corresponding count current daily data date
    day days descending different display distinct far fewest first five four greater greatest highest
    include including information largest last latest least less list lowest maximum minimum month
    monthly months name names next now number numbers one overall percent percentage previous provide
    quarter recent respective return show smallest sort sorted sum ten three time times today top
    total two unique value values week weekly weeks worst year yearly years yesterday
    """.split()  # noqa: SIM905
)


def fold(text: str) -> str:
    """Without case, accents or differences of width."""
    if text.isascii():
        return text.lower()
    bare = _ACCENT.sub("", unicodedata.normalize("NFKD", text))
    return unicodedata.normalize("NFC", bare).casefold().translate(_STRUCK)


def tokens(text: str) -> list[str]:
    """Folded words in order. Each character of unspaced text is one."""
    return TOKEN.findall(fold(text))


@lru_cache(maxsize=200_000)
def stem(word: str) -> str:
    # A stemmer must not be shared between threads, and making one is cheap.
    return Stemmer.Stemmer("english", 0).stemWord(word)


def words(text: str) -> list[str]:
    """The words of prose or of an identifier. Unspaced text gives overlapping pairs of characters."""
    found = []
    for run in _RUN.findall(fold(_HUMP.sub(" ", text))):
        if len(run) > 2 and IS_UNSPACED.match(run):
            found += [run[start : start + 2] for start in range(len(run) - 1)]
        else:
            found.append(run)
    return found


@lru_cache(maxsize=20_000)
def keywords(text: str) -> tuple[str, ...]:
    return tuple(stem(word) for word in words(text) if word not in STOP_WORDS)


@lru_cache(maxsize=2_000)
def topic_words(text: str) -> frozenset[str]:
    """The keywords that say what a text is about."""
    return frozenset(
        stem(word) for word in words(text) if word not in STOP_WORDS and word not in ASKING_WORDS
    )


def digest(text: str) -> str:
    return hashlib.blake2b(text.encode(errors="replace"), digest_size=12).hexdigest()
