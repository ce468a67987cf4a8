"""Runs blocking work on the warehouse's connections, a few at once, and stops it when asked."""

import asyncio
import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

import structlog

from agent.warehouse.dialects.base import ConnectionLost, Dialect, EngineError

log = structlog.get_logger()
CANCEL_AGAIN_SECONDS = 0.1
GRACE_SECONDS = 10  # a server that ignores a cancellation for this long is taken to be down


class _Job[T]:
    def __init__(self, work: Callable[[Any], T], dialect: Dialect) -> None:
        self._work, self._dialect = work, dialect
        self._lock = threading.Lock()
        self._connection: Any = None
        self.finished = threading.Event()
        self.is_stopped = False

    def run_on(self, connection: Any) -> T:
        self._connection = connection
        try:
            if self.is_stopped:
                raise EngineError("The query was cancelled.", timed_out=True)
            return self._work(connection)
        finally:
            with self._lock:
                self._connection = None

    def stop(self) -> None:
        if not self.is_stopped:
            self.is_stopped = True
            threading.Thread(target=self._cancel, name="warehouse-cancel", daemon=True).start()

    def _cancel(self) -> None:
        # An engine forgets a cancellation that arrives between two statements.
        while not self.finished.is_set():
            with self._lock:
                try:
                    if self._connection is not None:
                        self._dialect.cancel(self._connection)
                except Exception as error:
                    log.warning("query could not be cancelled", error=type(error).__name__)
                    return
            self.finished.wait(CANCEL_AGAIN_SECONDS)


class Pool:
    def __init__(self, dialect: Dialect, size: int) -> None:
        self._dialect, self._size = dialect, size
        self._threads = ThreadPoolExecutor(size, thread_name_prefix="warehouse")
        self._idle: deque[Any] = deque()
        self._jobs: set[_Job] = set()

    async def run[T](self, work: Callable[[Any], T], timeout_seconds: float) -> T:
        """The time limit starts when the work does, not while it waits for its turn."""
        loop, job = asyncio.get_running_loop(), _Job(work, self._dialect)
        patience = asyncio.timeout(None)
        timers: list[asyncio.TimerHandle] = []

        def start_clock() -> None:
            if job in self._jobs:
                timers.append(loop.call_later(timeout_seconds, job.stop))
                patience.reschedule(loop.time() + timeout_seconds + GRACE_SECONDS)

        self._jobs.add(job)
        future = self._threads.submit(self._run, job, lambda: loop.call_soon_threadsafe(start_clock))
        future.add_done_callback(lambda _: job.finished.set())
        try:
            async with patience:
                return await asyncio.wrap_future(future)
        except TimeoutError:
            raise self._dialect.down("It does not answer.") from None
        except asyncio.CancelledError:
            job.stop()
            raise
        finally:
            self._jobs.discard(job)
            for timer in timers:
                timer.cancel()

    async def close(self) -> None:
        for job in self._jobs:
            job.stop()
        threads, self._threads = self._threads, ThreadPoolExecutor(self._size, thread_name_prefix="warehouse")
        await asyncio.to_thread(threads.shutdown)
        self._drop_idle()

    def _run[T](self, job: _Job[T], on_start: Callable[[], object]) -> T:
        on_start()
        if (connection := self._take_idle()) is not None:
            try:
                return self._run_on(connection, job)
            except ConnectionLost:
                self._drop_idle()  # the server may have restarted, and then they are all dead
        try:
            return self._run_on(self._dialect.connect(), job)
        except ConnectionLost as error:
            raise self._dialect.down("The connection was lost.") from error

    def _run_on[T](self, connection: Any, job: _Job[T]) -> T:
        try:
            return job.run_on(connection)
        finally:
            # A cancellation still on its way must not hit the next query.
            if not job.is_stopped and self._dialect.is_reusable(connection):
                self._idle.append(connection)
            else:
                _close(connection)

    def _take_idle(self) -> Any:
        with suppress(IndexError):
            return self._idle.pop()
        return None

    def _drop_idle(self) -> None:
        while (connection := self._take_idle()) is not None:
            _close(connection)


def _close(connection: Any) -> None:
    with suppress(Exception):  # a broken connection may complain, and is gone either way
        connection.close()
