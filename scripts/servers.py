"""Real PostgreSQL with pgvector, Redis and MySQL on loopback, for tests and benchmarks.

They come from conda-forge, through py-rattler, into a cache, with the clients that the manual's examples
use. Run this file to fill the cache.
"""

import asyncio
import os
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
import zlib
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import platformdirs
import psycopg
from filelock import FileLock

PACKAGES = ["postgresql 18.*", "pgvector 0.8.*", "redis-server 8.*", "mysql-server 9.*", "curl", "sqlite"]
START_SECONDS = 120
TALLY = Path(sys.executable).with_name("tally")
# PostgreSQL will not run as root, and the user that it runs as instead cannot read root's home.
USER = "nobody" if os.geteuid() == 0 else None
CACHE = platformdirs.site_cache_path("tally-tests") if USER else platformdirs.user_cache_path("tally-tests")


@cache
def programs() -> Path:
    # A folder for each list, so that one checkout never replaces the programs that another is running.
    prefix = CACHE / f"servers-{zlib.crc32(str(PACKAGES).encode()):x}"
    stamp = prefix / "installed"
    CACHE.mkdir(parents=True, exist_ok=True)
    with FileLock(CACHE / "lock"):
        if not stamp.exists():
            with ThreadPoolExecutor() as thread:  # the caller may be running an event loop
                thread.submit(asyncio.run, _install(prefix)).result()
            stamp.touch()
    return prefix / "bin"


async def _install(prefix: Path) -> None:
    from rattler import VirtualPackage, install, solve

    records = await solve(["conda-forge"], PACKAGES, virtual_packages=VirtualPackage.detect())
    await install(records, prefix, show_progress=False)


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class Server:
    """A process that can be stopped and started again on the same port and data."""

    def __init__(self, command: list[str], folder: Path, url: str, probe: Callable[[], object]) -> None:
        self.command, self.folder, self.url, self.probe = command, folder, url, probe

    def start(self) -> None:
        log = self.folder / "log"
        with log.open("ab") as output:
            self.process = subprocess.Popen(
                self.command, cwd=self.folder, user=USER, stdout=output, stderr=output
            )
        deadline = time.monotonic() + START_SECONDS
        while self.process.poll() is None and time.monotonic() < deadline:
            try:
                self.probe()
                return
            except OSError, psycopg.OperationalError:
                time.sleep(0.05)
        self.process.kill()
        raise RuntimeError(f"{self.command[0]} did not start:\n{log.read_text()}")

    def stop(self) -> None:
        # On SIGTERM PostgreSQL would wait for its clients to leave.
        self.process.send_signal(signal.SIGINT if self.url.startswith("postgres") else signal.SIGTERM)
        self.process.wait()

    @contextmanager
    def running(self) -> Iterator[Server]:
        self.start()
        try:
            yield self
        finally:
            self.stop()


@contextmanager
def _folder() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="tally-server-") as name:
        if USER:
            shutil.chown(name, USER)
        yield Path(name)


def _set_up(folder: Path, program: str, *arguments: str) -> None:
    subprocess.run([programs() / program, *arguments], cwd=folder, user=USER, check=True, capture_output=True)


def _listens(port: int) -> Callable[[], None]:
    return lambda: socket.create_connection(("127.0.0.1", port)).close()


@contextmanager
def postgres() -> Iterator[Server]:
    port = free_port()
    url = f"postgresql://postgres@127.0.0.1:{port}/postgres"
    with _folder() as folder:
        _set_up(folder, "initdb", "-Ddata", "-Upostgres", "-Atrust", "-EUTF8", "--no-locale", "--no-sync")
        options = ["-Ddata", "-h127.0.0.1", f"-p{port}", f"-k{folder}", "-F", "-N300", "-cTimeZone=UTC"]
        command = [str(programs() / "postgres"), *options]
        with Server(command, folder, url, lambda: psycopg.connect(url).close()).running() as server:
            yield server


@contextmanager
def redis() -> Iterator[Server]:
    port = free_port()
    command = [str(programs() / "redis-server"), "--bind", "127.0.0.1", "--port", str(port), "--save", ""]
    with (
        _folder() as folder,
        Server(command, folder, f"redis://127.0.0.1:{port}/0", _listens(port)).running() as server,
    ):
        yield server


@contextmanager
def mysql() -> Iterator[Server]:
    port = free_port()
    with _folder() as folder:
        data = ["--no-defaults", f"--datadir={folder}/data", "--innodb-flush-method=nosync"]
        _set_up(folder, "mysqld", *data, "--initialize-insecure")
        network = ["--bind-address=127.0.0.1", f"--port={port}", f"--socket={folder}/socket", "--mysqlx=OFF"]
        command = [str(programs() / "mysqld"), *data, *network, "--skip-log-bin"]
        with Server(command, folder, f"mysql://root@127.0.0.1:{port}", _listens(port)).running() as server:
            yield server


def create_database(server: Server, dump: Path | None = None) -> str:
    """Make a new PostgreSQL database, load a dump into it, and return its URL."""
    name = f"db_{secrets.token_hex(4)}"
    with psycopg.connect(server.url, autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
    url = f"{server.url.removesuffix('/postgres')}/{name}"
    if dump:
        load = [programs() / "psql", "-qXv", "ON_ERROR_STOP=1", "-f", dump, url]
        subprocess.run(load, check=True, stdout=subprocess.DEVNULL)
    return url


@contextmanager
def serving(command: list[str | Path], ready_url: str, **options: Any) -> Iterator[subprocess.Popen[bytes]]:
    """Run an HTTP server until the block ends. The block starts once `ready_url` answers 200."""
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, **options) as process:
        try:
            while not _answers(ready_url):
                if process.poll() is not None:
                    raise RuntimeError(f"{command[0]} ended with status {process.returncode}")
                time.sleep(0.1)
            yield process
        finally:
            process.terminate()


def _answers(url: str) -> bool:
    try:
        urllib.request.urlopen(url).close()
    except OSError:
        return False
    return True


def tally_environment(settings: dict[str, str]) -> dict[str, str]:
    """These settings, and none that the shell happens to have."""
    own = ("TALLY_", "OPENAI_", "SLACK_", "LANGSMITH_", "REDIS_URL", "PORT")
    return {name: value for name, value in os.environ.items() if not name.startswith(own)} | settings


@contextmanager
def tally_serve(settings: dict[str, str]) -> Iterator[str]:
    """`tally serve` on loopback, in an empty folder. Gives its URL once it is ready."""
    port = free_port()
    with tempfile.TemporaryDirectory() as home:
        usual = {
            "TALLY_HOME": home,
            "TALLY_HOST": "127.0.0.1",
            "PORT": str(port),
            "TALLY_LOG_LEVEL": "warning",
        }
        url, environment = f"http://127.0.0.1:{port}", tally_environment(usual | settings)
        with serving([TALLY, "serve"], f"{url}/readyz", env=environment, cwd=home):
            yield url


if __name__ == "__main__":
    print(f"Test servers are in {programs()}")
