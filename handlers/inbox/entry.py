"""An entry of the inbox: one thing that Tally has promised to post."""

import time
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from agent.question import Asker, Question, new_id
from agent.store.schema import now

Kind = Literal["question", "answer", "chart", "file", "note"]
State = Literal["wanted", "stopped", "withdrawn"]

ATTACHMENTS = "attachments"


@dataclass(frozen=True)
class Place:
    channel: str
    thread_ts: str | None = None

    @property
    def is_dm(self) -> bool:
        return self.channel.startswith(("D", "U", "W"))  # a user's id stands for their DM

    @property
    def session(self) -> str:
        return f"{self.channel}:{self.thread_ts or ''}"


@dataclass(frozen=True)
class Entry:
    key: str  # what caused it; the same cause is never accepted twice
    kind: Kind
    asker: str
    place: Place  # where it belongs, if the audience rules agree
    session: str  # a session's entries are handled one at a time
    text: str = ""  # the question; a line above a finished answer; "part:form" of an attachment; a note
    answer_id: str = field(default_factory=new_id)
    id: str = field(default_factory=new_id)
    ts: str | None = None  # the asker's message, if there is one
    position: float = field(default_factory=time.time)  # Slack's order, which events may not arrive in
    revision: float = 0  # when the message was last edited
    follows: str | None = None  # these four are as in Question
    resumes: str | None = None
    standalone: bool = False
    overheard: bool = False
    shared: bool = False  # the asker chose this place on purpose, so the audience rules do not apply
    state: State = "wanted"
    attempts: int = 0
    created_at: datetime = field(default_factory=now)

    def as_question(self, asker: Asker, private: bool) -> Question:
        return Question(
            self.text,
            asker,
            session=self.session,
            id=self.answer_id,
            private=private,
            follows=self.follows,
            resumes=self.resumes,
            standalone=self.standalone,
            overheard=self.overheard,
        )


def message_key(channel: str, ts: str) -> str:
    return f"message:{channel}:{ts}"
