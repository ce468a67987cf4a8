"""The shapes and limits of Block Kit's blocks and views."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from bot.playground.slack.elements import (
    BY_TYPE,
    Bullets,
    Button,
    Id,
    Image,
    Mrkdwn,
    Paragraph,
    Plain,
    Select,
    Shape,
    Text,
    TextInput,
    Words,
    at_most,
    require,
)


class Block(Shape):
    block_id: Id = ""


class Divider(Block):
    type: Literal["divider"]


class Header(Block):
    type: Literal["header"]
    text: Annotated[Plain, at_most(150)]


class Section(Block):
    type: Literal["section"]
    text: Text | None = None
    fields: list[Annotated[Text, at_most(2000)]] = Field([], min_length=1, max_length=10)
    accessory: Annotated[Button | Select | Image, BY_TYPE] | None = None
    expand: bool = False

    @model_validator(mode="after")
    def says_something(self) -> Self:
        require(self.text or self.fields, "needs text or fields")
        return self


class Context(Block):
    type: Literal["context"]
    elements: list[Annotated[Plain | Mrkdwn | Image, BY_TYPE]] = Field(min_length=1, max_length=10)


class Actions(Block):
    type: Literal["actions"]
    elements: list[Annotated[Button | Select, BY_TYPE]] = Field(min_length=1, max_length=25)


class Input(Block):
    type: Literal["input"]
    label: Annotated[Plain, at_most(2000)]
    element: Annotated[TextInput | Select, BY_TYPE]
    hint: Annotated[Plain, at_most(2000)] | None = None
    optional: bool = False
    dispatch_action: bool = False


class Picture(Block, Image):
    title: Annotated[Plain, at_most(2000)] | None = None


class RichText(Block):
    type: Literal["rich_text"]
    elements: list[Annotated[Paragraph | Bullets, BY_TYPE]] = Field(min_length=1)


class RawText(Shape):
    type: Literal["raw_text"]
    text: Words


Row = Annotated[list[Annotated[RawText | RichText, BY_TYPE]], Field(min_length=1, max_length=20)]


class ColumnSetting(Shape):
    align: Literal["left", "center", "right"] = "left"
    is_wrapped: bool = False


class Table(Block):
    type: Literal["table"]
    rows: list[Row] = Field(min_length=1, max_length=100)
    column_settings: list[ColumnSetting | None] = Field([], max_length=20)


Anywhere = Actions | Context | Divider | Header | Input | Picture | RichText | Section


class Message(Shape):
    blocks: list[Annotated[Anywhere | Table, BY_TYPE]] = Field(max_length=50)


class View(Shape):
    blocks: list[Annotated[Anywhere, BY_TYPE]] = Field(max_length=100)
    callback_id: str = Field("", max_length=255)
    external_id: str = Field("", max_length=255)
    private_metadata: str = Field("", max_length=3000)


class Home(View):
    type: Literal["home"]


class Modal(View):
    type: Literal["modal"]
    title: Annotated[Plain, at_most(24)]
    submit: Annotated[Plain, at_most(24)] | None = None
    close: Annotated[Plain, at_most(24)] | None = None
    clear_on_close: bool = False
    notify_on_close: bool = False

    @model_validator(mode="after")
    def can_be_sent(self) -> Self:
        require(self.submit or all(block.type != "input" for block in self.blocks), "inputs need submit")
        return self
