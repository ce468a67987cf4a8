"""The one error whose message is written for people."""

from collections.abc import Callable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import ValidationError


class TallyError(Exception):
    """Names its cause and, where there is one, the fix. Holds no secret, so it is safe to show."""


def explain_invalid(error: ValidationError, name: Callable[[str], str] = str) -> str:
    """Each field and what is wrong with it. Pydantic's own text quotes the input, which may be a secret."""
    return "; ".join(
        f"{name('.'.join(map(str, problem['loc'])))}: "
        + ("unknown key" if problem["type"] == "extra_forbidden" else problem["msg"])
        for problem in error.errors()
    )
