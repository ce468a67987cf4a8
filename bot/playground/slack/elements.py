"""The shapes and limits of what goes inside Block Kit's blocks."""

from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator

Id = Annotated[str, Field(min_length=1, max_length=255)]
Words = Annotated[str, Field(min_length=1)]
Url = Annotated[str, Field(min_length=1, max_length=3000)]
BY_TYPE = Field(discriminator="type")


class Shape(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False, defer_build=True)


def require(condition: object, reason: str) -> None:
    if not condition:
        raise ValueError(reason)


def at_most(characters: int) -> AfterValidator:
    def check(text: Any) -> Any:
        require(len(text.text) <= characters, f"must be at most {characters} characters")
        return text

    return AfterValidator(check)


class Plain(Shape):
    type: Literal["plain_text"]
    text: Annotated[Words, Field(max_length=3000)]
    emoji: bool = True


class Mrkdwn(Shape):
    type: Literal["mrkdwn"]
    text: Annotated[Words, Field(max_length=3000)]
    verbatim: bool = False


Text = Annotated[Plain | Mrkdwn, BY_TYPE]
Label = Annotated[Plain, at_most(75)]
Placeholder = Annotated[Plain, at_most(150)]


class Option(Shape):
    text: Label
    value: Annotated[Words, Field(max_length=150)]
    description: Label | None = None


class Confirm(Shape):
    title: Annotated[Plain, at_most(100)]
    text: Annotated[Text, at_most(300)]
    confirm: Annotated[Plain, at_most(30)]
    deny: Annotated[Plain, at_most(30)]
    style: Literal["primary", "danger"] = "primary"


class Control(Shape):
    action_id: Id = ""
    confirm: Confirm | None = None


class Button(Control):
    type: Literal["button"]
    text: Label
    value: Annotated[Words, Field(max_length=2000)] = ""
    url: Url = ""
    style: Literal["primary", "danger"] = "primary"
    accessibility_label: Annotated[Words, Field(max_length=75)] = ""


class Select(Control):
    type: Literal["static_select"]
    options: list[Option] = Field(min_length=1, max_length=100)
    initial_option: Option | None = None
    placeholder: Placeholder | None = None

    @model_validator(mode="after")
    def starts_on_an_option(self) -> Self:
        require(self.initial_option in [None, *self.options], "initial_option must be one of the options")
        return self


class TextInput(Shape):
    type: Literal["plain_text_input"]
    action_id: Id = ""
    initial_value: str = Field("", max_length=3000)
    placeholder: Placeholder | None = None
    multiline: bool = False
    focus_on_load: bool = False
    min_length: int = Field(0, ge=0, le=3000)
    max_length: int = Field(3000, ge=1, le=3000)


class SlackFile(Shape):
    id: str = Field("", pattern=r"^F[A-Z0-9]{8,}$")
    url: Url = ""

    @model_validator(mode="after")
    def is_named_once(self) -> Self:
        require(bool(self.id) != bool(self.url), "needs either id or url")
        return self


class Image(Shape):
    type: Literal["image"]
    alt_text: Annotated[Words, Field(max_length=2000)]
    image_url: Url = ""
    slack_file: SlackFile | None = None

    @model_validator(mode="after")
    def has_one_source(self) -> Self:
        require(bool(self.image_url) != bool(self.slack_file), "needs either image_url or slack_file")
        return self


class Run(Shape):
    type: Literal["text"]
    text: Words
    style: dict[Literal["bold", "italic", "strike", "code", "underline"], bool] = {}


class Paragraph(Shape):
    type: Literal["rich_text_section", "rich_text_preformatted", "rich_text_quote"]
    elements: list[Run] = Field(min_length=1)
    border: Literal[0, 1] = 0
    language: Words = ""


class Bullets(Shape):
    type: Literal["rich_text_list"]
    style: Literal["bullet", "ordered"]
    elements: list[Paragraph] = Field(min_length=1)
    indent: int = Field(0, ge=0, le=8)
    border: Literal[0, 1] = 0
