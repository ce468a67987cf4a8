"""`tally init`: asks for what `.env` lacks, tests it, and adds it. What `.env` has is never changed."""

import asyncio
import sys
from collections.abc import Callable

import typer

from bot.settings import Settings, load_settings
from bot.setup.doctor import attempt
from bot.setup.environment import ENV_FILE, save, saved_values, variable_of
from bot.setup.finding import Check, nothing_failed, show
from bot.setup.model import check_model
from bot.setup.slack import check_bot_token, check_events, creation_link
from bot.setup.warehouse import check_warehouse

Answers = dict[str, str]  # by the name of the setting
Ask = Callable[[Settings], Answers]


def set_up() -> bool:
    """Whether everything that is now set works."""
    typer.echo(f"Answers are tested, then added to {ENV_FILE.absolute()}. An empty answer skips a step.")
    _heading("1. The database to answer from")
    works = [_step("warehouse_url", _ask_for_warehouse, check_warehouse)]
    _heading("2. The model, on any OpenAI-compatible server (docs/setup.md has examples)")
    works.append(_step("model", _ask_for_model, check_model))
    _heading("3. Slack")
    works.append(_set_up_slack())
    typer.echo(f"\n{_next_step(load_settings(), all(works))}")
    return all(works)


def _set_up_slack() -> bool:
    if not load_settings().slack_bot_token:
        typer.echo("Open this link, choose your workspace, create the app and press Install to Workspace.")
        typer.echo(f"\n{creation_link()}\n")
    signs_in = _step("slack_bot_token", _ask_for_bot_token, check_bot_token)
    settings = load_settings()
    if not settings.slack_bot_token:
        return signs_in
    by_http = settings.slack_signing_secret and not settings.slack_app_token
    hears = _step("slack_signing_secret" if by_http else "slack_app_token", _ask_for_events, check_events)
    return signs_in and hears


def _step(setting: str, ask: Ask, check: Check) -> bool:
    settings = load_settings()
    if getattr(settings, setting):
        _say_kept(setting)
        return _passes(check, settings)
    works = True
    while answers := ask(settings):
        works = _passes(check, settings.model_copy(update=answers))
        # Piped answers were written for the steps that follow, so they get no further question.
        if not (works or sys.stdin.isatty()):
            break
        if works or typer.confirm("Save it all the same?"):
            save(answers)
            return works
    typer.echo("Skipped.")
    return works


def _ask_for_warehouse(_: Settings) -> Answers:
    typer.echo("For example postgresql://user:password@host/database or sqlite:///path/to/file.db")
    return _given(warehouse_url=_read("Database URL", secret=True))


def _ask_for_model(settings: Settings) -> Answers:
    if not (model := _read("Model name, such as gpt-5-mini")):
        return {}
    for setting in ("openai_base_url", "openai_api_key"):
        if getattr(settings, setting):
            _say_kept(setting)
    url = "" if settings.openai_base_url else _read("Base URL (empty for OpenAI)")
    key = "" if settings.openai_api_key else _read("API key, if the server needs one", secret=True)
    return _given(model=model, openai_base_url=url, openai_api_key=key)


def _ask_for_bot_token(_: Settings) -> Answers:
    return _given(slack_bot_token=_read("Bot token (xoxb-…), from Install App", secret=True))


def _ask_for_events(_: Settings) -> Answers:
    typer.echo("Under Basic Information > App-Level Tokens, generate one with the scope connections:write.")
    return _given(slack_app_token=_read("App token (xapp-…)", secret=True))


def _given(**answers: str) -> Answers:
    return {setting: answer for setting, answer in answers.items() if answer}


def _read(question: str, secret: bool = False) -> str:
    if sys.stdin.isatty():
        label = f"{question} (typing is hidden)" if secret else question
        return typer.prompt(label, default="", show_default=False, hide_input=secret).strip()
    # A hidden prompt would read from the terminal and pass over the pipe.
    typer.echo(f"{question}:")
    return sys.stdin.readline().strip()


def _passes(check: Check, settings: Settings) -> bool:
    findings = asyncio.run(attempt("Test", check, settings))
    for finding in findings:
        show(finding)
    return nothing_failed(findings)


def _say_kept(setting: str) -> None:
    variable = variable_of(setting)
    typer.echo(f"{variable} is set already, and is used as it is.")
    if not saved_values().get(variable):
        typer.echo(f"It is only in the environment. For other shells to have it, add it to {ENV_FILE}.")


def _heading(text: str) -> None:
    typer.secho(f"\n{text}", bold=True)


def _next_step(settings: Settings, works: bool) -> str:
    if not works:
        return (
            f"Something failed. Run `tally init` again, or correct it in {ENV_FILE} and run `tally doctor`."
        )
    if not settings.warehouse_url:
        return "Run `tally init` again when you have a database, or try the sample shop with `tally demo`."
    if not (settings.slack_bot_token and (settings.slack_app_token or settings.slack_signing_secret)):
        return 'Try `tally demo` or `tally ask "…"`, and run `tally init` again to add Slack.'
    return "Done. Run `tally serve`, invite @Tally to a channel, and ask it something."
