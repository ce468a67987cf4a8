"""Where the settings come from: `.env` in the working folder, and the environment, which overrides it."""

import difflib
import os
from pathlib import Path

import dotenv

from agent.errors import TallyError
from bot.settings import Settings
from bot.setup.finding import Finding

ENV_FILE = Path(".env")
SETTINGS_FIX = "Correct it in the environment or in .env. docs/settings.md lists the settings."


def variable_of(setting: str) -> str:
    return str(Settings.model_fields[setting].validation_alias or f"TALLY_{setting.upper()}")


VARIABLES = [variable_of(setting) for setting in Settings.model_fields]


def saved_values() -> dict[str, str | None]:
    return dotenv.dotenv_values(ENV_FILE, encoding="utf-8-sig")


def save(values: dict[str, str]) -> None:
    """`values` go by the name of the setting."""
    try:
        ENV_FILE.touch(mode=0o600)
        ENV_FILE.chmod(0o600)
        for setting, value in values.items():
            dotenv.set_key(ENV_FILE, variable_of(setting), value, follow_symlinks=True)
    except OSError as error:
        raise TallyError(f"{ENV_FILE.absolute()} cannot be written: {error.strerror}.") from error


async def check_environment(_: Settings) -> list[Finding]:
    saved = saved_values()
    unknown = [name for name in {*os.environ, *saved} if name.startswith("TALLY_") and name not in VARIABLES]
    return [Finding("Settings", "info", _sources(saved)), *map(_misspelt, sorted(unknown))]


def _sources(saved: dict[str, str | None]) -> str:
    if not ENV_FILE.exists():
        return f"From the environment only, since {Path.cwd()} has no {ENV_FILE}."
    in_both = [name for name in VARIABLES if saved.get(name) and os.environ.get(name)]
    overridden = ", ".join(name for name in in_both if saved[name] != os.environ[name])
    sources = f"From {ENV_FILE.absolute()} and the environment."
    return f"{sources}\nThe environment overrides the file's {overridden}." if overridden else sources


def _misspelt(name: str) -> Finding:
    nearest = difflib.get_close_matches(name, VARIABLES, n=1)
    fix = f"Did you mean {nearest[0]}?" if nearest else SETTINGS_FIX
    return Finding("Settings", "warning", f"{name} is no setting, and has no effect.", fix)
