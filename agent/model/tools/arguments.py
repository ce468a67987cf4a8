"""Optional arguments of tools. An ornament that the model got wrong is not worth another call."""

from typing import Annotated, Any

from pydantic import BeforeValidator, WrapValidator

from agent.answer import ChartKind, FileFormat


def _or_none(value: Any, validate: Any) -> Any:
    try:
        return validate(value)
    except ValueError:
        return None


def as_list(given: Any) -> Any:
    return [given] if isinstance(given, str) else given or []


Chart = Annotated[ChartKind | None, WrapValidator(_or_none)]
Export = Annotated[FileFormat | None, WrapValidator(_or_none)]
Text = Annotated[str | None, WrapValidator(_or_none)]
Texts = Annotated[list[str], BeforeValidator(as_list)]
