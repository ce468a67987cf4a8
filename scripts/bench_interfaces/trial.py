"""One company's deployment, and the two ways to measure it: a whole process, or an action on a server."""

import asyncio
import json
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from subprocess import PIPE
from typing import Any
from urllib.request import urlopen

import sqlalchemy as sa

from bot.playground.slack.wire import Json
from scripts.bench_interfaces.company import MEMBER, Company
from scripts.bench_interfaces.gauges import Timing, cpu_seconds, cpu_seconds_of_children, peak_megabytes
from scripts.deployment import PATIENCE_SECONDS, Deployment
from scripts.servers import TALLY, tally_environment
from tests.model_server import ModelServer, call

ANSWER = "Here is the result"
POLL_SECONDS = 0.002
SLOW_POLL_SECONDS = 0.03
IDLE_CPU_SECONDS = 0.002  # between two slow polls

Effect = Callable[[], Any]  # true once it has happened


class Trial:
    def __init__(self, company: Company, deployment: Deployment, store: sa.Engine) -> None:
        self.company, self.deployment, self.store = company, deployment, store
        self.slack, self.model = deployment.slack, ModelServer()
        self.timings: defaultdict[str, list[Timing]] = defaultdict(list)
        deployment.settings["OPENAI_BASE_URL"] = self.model.url

    async def run(self, command: str, *arguments: str, shows: str, case: str = "", typed: str = "") -> str:
        """Times a command, which must succeed and print `shows`. Returns what it printed."""
        started, cpu = time.perf_counter(), cpu_seconds_of_children()
        process = await self._spawn(*command.split(), *arguments)
        talk, peak = asyncio.create_task(process.communicate(typed.encode())), 0.0
        while not talk.done():
            peak = max(peak, peak_megabytes(process.pid))
            await asyncio.wait([talk], timeout=SLOW_POLL_SECONDS)
        output, errors = (stream.decode() for stream in talk.result())
        if process.returncode or shows not in output:
            raise RuntimeError(f"`tally {command}` failed, or did not print {shows!r}:\n{output}{errors}")
        self._record(f"`tally {command}` {case}", started, cpu_seconds_of_children() - cpu, peak)
        return output

    @asynccontextmanager
    async def running(self, command: str, ready: Effect, case: str = "") -> AsyncIterator[None]:
        """Times a lasting command until it is ready, and stops it when the block ends."""
        started, self.server = time.perf_counter(), self.deployment.launch(command)
        name, pid = f"`tally {command}` {case}", self.server.popen.pid
        await self._until(name, ready, SLOW_POLL_SECONDS)
        self._record(name, started, cpu_seconds(pid), peak_megabytes(pid))
        yield
        self.server.terminate()
        await self.server.exit_status()

    async def act(self, name: str, deed: Awaitable[Any], effect: Effect | None = None) -> Any:
        """Times a deed up to its effect. Returns the effect's value, or with no effect the deed's.

        The server's CPU time is read once it is quiet, so it includes what the deed left for later.
        """
        started, cpu = time.perf_counter(), cpu_seconds(self.server.popen.pid)
        outcome = await deed
        if effect:
            outcome = await self._until(name, effect, POLL_SECONDS)
        seconds = time.perf_counter() - started
        self.timings[name].append(Timing(seconds, await self.quiet() - cpu))
        return outcome

    async def prepare(self, deed: Awaitable[Any], effect: Effect) -> Any:
        """As `act`, for a step that only leads up to one that is timed."""
        await deed
        outcome = await self._until("a step that is not timed", effect, POLL_SECONDS)
        await self.quiet()
        return outcome

    async def quiet(self) -> float:
        """Waits until the server has nothing left to do, and returns its CPU time."""
        readings = [0.0]

        def is_quiet() -> bool:
            readings.append(cpu_seconds(self.server.popen.pid))
            is_idle = readings[-1] - readings[-2] < IDLE_CPU_SECONDS
            return is_idle and not self.value("SELECT COUNT(*) FROM tally_inbox WHERE finished = FALSE")

        await self._until("the server to fall quiet", is_quiet, SLOW_POLL_SECONDS)
        return readings[-1]

    def question(self, kind: str = "figure") -> str:
        """A new question, which the model is scripted to answer."""
        question, sql = self.company.new_question(kind)
        self.model.script(call("answer", sql=sql, headline=ANSWER))
        return question

    def mention(self, text: str) -> Awaitable[Json]:
        return self.deployment.mention(text, MEMBER)

    def value(self, sql: str) -> Any:
        """The first cell of a query on the store."""
        with self.store.connect() as db:
            return db.scalar(sa.text(sql))

    def is_ready(self) -> bool:
        with suppress(OSError), urlopen(f"{self.deployment.url}/readyz", timeout=1):
            return True
        return False

    def called(self, method: str, text: str = "") -> Effect:
        """Slack's response to the next call of this method that holds the text."""
        calls, start = self.slack.calls, len(self.slack.calls)

        def response() -> Json | None:
            made = (each for each in calls[start:] if each.method == method and each.response.get("ok"))
            return next((each.response for each in made if holds(each.args, text)), None)

        return response

    def posted(self, text: str = ANSWER) -> Effect:
        called = self.called("chat.postMessage", text)
        return lambda: (sent := called()) and self.slack.channels[sent["channel"]].find(sent["ts"])

    def whispered(self, text: str) -> Effect:
        called = self.called("chat.postEphemeral", text)
        return lambda: called() and self.slack.ephemerals[-1]

    def in_modal(self, user: str, text: str) -> Effect:
        return lambda: holds(modal := self.slack.modal(user), text) and modal

    async def _spawn(self, *arguments: str) -> asyncio.subprocess.Process:
        folder, environment = self.deployment.folder, tally_environment(self.deployment.settings)
        return await asyncio.create_subprocess_exec(
            TALLY, *arguments, cwd=folder, env=environment, stdin=PIPE, stdout=PIPE, stderr=PIPE
        )

    def _record(self, name: str, started: float, cpu: float, peak: float) -> None:
        self.timings[name.strip()].append(Timing(time.perf_counter() - started, cpu, peak))

    async def _until(self, name: str, effect: Effect, poll_seconds: float) -> Any:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not (outcome := effect()):
            if time.monotonic() > deadline or self.server.popen.poll() is not None:
                calls = "\n".join(f"{each.method} {each.args}"[:600] for each in self.slack.calls[-4:])
                log = self.server.log.read_text()[-2000:]
                raise RuntimeError(f"Waited in vain for {name}.\nLast calls:\n{calls}\nThe log ends:\n{log}")
            await asyncio.sleep(poll_seconds)
        return outcome


def holds(data: Any, text: str) -> bool:
    return text in json.dumps(data, ensure_ascii=False)
