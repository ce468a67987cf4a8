"""The Bolt app: which handler gets which event."""

import logging
import re

import structlog
from slack_bolt.async_app import AsyncApp
from slack_bolt.authorization import AuthorizeResult

from handlers.desk import Desk
from handlers.events import buttons, messages, reactions, welcome
from handlers.home import tab
from handlers.review import feedback, rulings
from handlers.schedules import confirming
from handlers.slack.api import Json

log = structlog.get_logger()

AUDIENCE_EVENTS = re.compile(r"^(member_(joined|left)_channel|channel_(un)?shared|subteam_\w+)$")


def _register(app: AsyncApp, desk: Desk) -> None:
    messages.register(app, desk)
    buttons.register(app, desk)
    confirming.register(app, desk)
    reactions.register(app, desk, reactions.count_vote, feedback.offer_box, rulings.verify_by_reaction)
    feedback.register(app, desk)
    rulings.register(app, desk)
    tab.register(app, desk)
    welcome.register(app, desk)


def build_app(desk: Desk, signing_secret: str | None) -> AsyncApp:
    # If auth.test fails, Bolt's own check drops the event. With this one, Slack sends it again.
    async def authorize() -> AuthorizeResult:
        me = await desk.people.me()
        ids = {name: me.get(name) for name in ("enterprise_id", "team_id", "bot_id")}
        return AuthorizeResult(**ids, bot_user_id=me.get("user_id"), bot_token=desk.client.token)

    logger = logging.getLogger("slack_bolt")
    logger.setLevel(logging.ERROR)  # or it warns, wrongly, that the client's token is ignored
    app = AsyncApp(
        name="tally",
        logger=logger,
        client=desk.client,
        authorize=authorize,
        signing_secret=signing_secret or "",
        attaching_conversation_kwargs_enabled=False,
    )
    _register(app, desk)

    @app.event(AUDIENCE_EVENTS)
    async def audience_changed() -> None:
        await desk.audience.announce_change(desk.store)

    @app.event("user_change")
    async def person_changed(event: Json) -> None:
        desk.people.forget(event["user"]["id"])

    @app.event(re.compile(".*"))
    async def ignore() -> None:
        """An event with no listener is not acknowledged, and Slack would keep sending it."""

    @app.error
    async def failed(error: Exception) -> None:
        log.error("event_failed", exc_info=error)

    return app
