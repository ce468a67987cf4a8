"""Who someone is, according to Slack. What cannot be looked up is refused."""

import asyncio
import re
from collections.abc import Collection
from dataclasses import dataclass
from zoneinfo import ZoneInfo

import structlog
from async_lru import alru_cache
from slack_sdk.web.async_client import AsyncWebClient

from agent.errors import TallyError
from agent.present.phrases import say
from agent.question import Asker
from agent.team import Team
from handlers.slack.api import Json, SlackError, SlackRefused, attempt, call, collect

log = structlog.get_logger()

USER_GROUP = re.compile(r"S\w+")
# How long Slack's word is taken for granted.
GROUP_SECONDS = 15
ASKER_SECONDS = 60
READER_SECONDS = 300
FEW_PEOPLE = 25  # users.info allows about 100 calls a minute, so more than this come from users.list


class NotAdmitted(TallyError):
    """This person may not ask. The message is safe to show to anyone."""


class Unidentified(NotAdmitted):
    """Slack did not say who this person is, or which groups they are in."""


@dataclass(frozen=True)
class Person:
    time_zone: str | None
    guest: bool
    external: bool
    reads: bool  # false for bots and closed accounts


class People:
    def __init__(self, client: AsyncWebClient, team: Team) -> None:
        self.client = client
        self.team = team
        self._policy_groups = {m for group in team.groups for m in group.members if USER_GROUP.fullmatch(m)}
        self._curator_groups = set(filter(USER_GROUP.fullmatch, team.curators))
        self.me = alru_cache()(self._look_up_me)
        self._asker = alru_cache(maxsize=None, ttl=ASKER_SECONDS)(self._look_up_person)
        self._reader = alru_cache(maxsize=None, ttl=READER_SECONDS)(self._look_up_person)
        self._everyone = alru_cache(ttl=READER_SECONDS)(self._look_up_everyone)
        self._all_groups = alru_cache(ttl=GROUP_SECONDS)(self._look_up_all_groups)
        self.members_of = alru_cache(maxsize=None, ttl=GROUP_SECONDS)(self._look_up_group)

    async def identify(self, user_id: str, language: str = "en") -> Asker:
        try:
            person = await self._asker(user_id)
            self._admit(person, language)
            groups = await self._groups_of(user_id, self._policy_groups)
        except SlackError as error:
            log.warning("identity_unknown", user=user_id, error=error.code)
            raise Unidentified(
                say(
                    language,
                    "I could not check with Slack who you are and which groups you are in ({code}), "
                    "so I cannot answer. Please try again in a moment.",
                    code=error.code,
                )
            ) from error
        return Asker(user_id, groups, person.time_zone or self.team.time_zone)

    async def is_curator(self, user_id: str) -> bool:
        try:
            await self.identify(user_id)
            return user_id in self.team.curators or bool(await self._groups_of(user_id, self._curator_groups))
        except NotAdmitted, SlackError:
            return False

    async def has_outsider(self, user_ids: Collection[str]) -> bool:
        """Whether any of these is a guest or from another organisation."""
        listed = await self._everyone() if len(user_ids) > FEW_PEOPLE else {}
        others = await asyncio.gather(*(self._reader(user) for user in user_ids if user not in listed))
        people = others + [listed[user] for user in user_ids if user in listed]
        return any(person.reads and (person.guest or person.external) for person in people)

    def forget(self, user_id: str) -> None:
        self._asker.cache_invalidate(user_id)
        self._reader.cache_invalidate(user_id)

    def forget_groups(self) -> None:
        self._all_groups.cache_clear()
        self.members_of.cache_clear()

    def _admit(self, person: Person, language: str) -> None:
        if person.external and not self.team.allow_external:
            raise NotAdmitted(say(language, "Sorry, I do not answer people from other organisations."))
        if person.guest and not self.team.allow_guests:
            raise NotAdmitted(
                say(language, "Sorry, I answer only full members of this workspace, not guests.")
            )
        if not person.reads:
            raise NotAdmitted(say(language, "Sorry, I do not answer bots or deactivated accounts."))

    async def _groups_of(self, user_id: str, groups: Collection[str]) -> frozenset[str]:
        return frozenset([group for group in groups if user_id in await self.members_of(group)])

    async def _look_up_me(self) -> Json:
        """Tally's own ids."""
        return await call(self.client.auth_test)

    async def _look_up_person(self, user_id: str) -> Person:
        user = (await call(self.client.users_info, user=user_id)).get("user")
        if not user:
            raise SlackRefused("user_not_found")
        return _person(user, await self.me())

    async def _look_up_everyone(self) -> dict[str, Person]:
        me = await self.me()
        try:
            users = await collect(self.client.users_list, "members", team_id=me.get("team_id"))
        except SlackRefused:
            return {}
        return {user["id"]: _person(user, me) for user in users}

    async def _look_up_all_groups(self) -> dict[str, list[str]]:
        """One call for all of them, since Slack allows about 20 a minute."""
        team_id = (await self.me()).get("team_id")
        found = await attempt(self.client.usergroups_list, include_users=True, team_id=team_id) or {}
        return {group["id"]: group["users"] for group in found.get("usergroups", ()) if "users" in group}

    async def _look_up_group(self, group_id: str) -> frozenset[str]:
        listed = await self._all_groups()
        if group_id in listed:
            return frozenset(listed[group_id])
        team_id = (await self.me()).get("team_id")
        try:
            found = await call(self.client.usergroups_users_list, usergroup=group_id, team_id=team_id)
        except SlackRefused as error:
            if error.code != "no_such_subteam":
                raise
            log.warning("unknown_user_group", group=group_id)
            return frozenset()
        if "users" not in found:
            raise SlackRefused("no_users")
        return frozenset(found["users"])


def _person(user: Json, me: Json) -> Person:
    # In Enterprise Grid, colleagues may belong to another workspace of the same organisation.
    enterprise = (user.get("enterprise_user") or {}).get("enterprise_id")
    colleague = user.get("team_id") in (None, me.get("team_id")) or (
        enterprise is not None and enterprise == me.get("enterprise_id")
    )
    return Person(
        time_zone=_known_zone(user.get("tz") or ""),
        guest=bool(user.get("is_restricted") or user.get("is_ultra_restricted")),
        external=bool(user.get("is_stranger")) or not colleague,
        reads=not (user.get("is_bot") or user.get("deleted") or user.get("id") == "USLACKBOT"),
    )


def _known_zone(name: str) -> str | None:
    try:
        return ZoneInfo(name).key
    except KeyError, ValueError, OSError:
        return None
