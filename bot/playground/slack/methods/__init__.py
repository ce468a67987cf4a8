"""The Web API's methods. Each takes the workspace and the call's arguments, and returns its response."""

from collections.abc import Callable

from bot.playground.slack.methods import chat, directory, files, views
from bot.playground.slack.wire import Json
from bot.playground.slack.workspace import Workspace

Method = Callable[[Workspace, Json], Json]

# With the scope that each needs. {kind} is channels, groups, im or mpim, after the conversation.
METHODS: dict[str, tuple[Method, str]] = {
    "agents.sessions.setStatus": (chat.set_session_status, "chat:write"),
    "apps.connections.open": (directory.open_connection, ""),
    "assistant.threads.setSuggestedPrompts": (chat.set_prompts, "assistant:write"),
    "auth.test": (directory.identify, ""),
    "chat.delete": (chat.delete, "chat:write"),
    "chat.postEphemeral": (chat.post_ephemeral, "chat:write"),
    "chat.postMessage": (chat.post, "chat:write"),
    "chat.update": (chat.update, "chat:write"),
    "conversations.history": (directory.history, "{kind}:history"),
    "conversations.info": (directory.channel_info, "{kind}:read"),
    "conversations.members": (directory.members, "{kind}:read"),
    "conversations.open": (directory.open_dm, "im:write"),
    "conversations.replies": (directory.replies, "{kind}:history"),
    "files.completeUploadExternal": (files.complete_upload, "files:write"),
    "files.delete": (files.delete, "files:write"),
    "files.getUploadURLExternal": (files.start_upload, "files:write"),
    "reactions.add": (chat.add_reaction, "reactions:write"),
    "reactions.remove": (chat.remove_reaction, "reactions:write"),
    "usergroups.list": (directory.list_groups, "usergroups:read"),
    "usergroups.users.list": (directory.group_members, "usergroups:read"),
    "users.info": (directory.user_info, "users:read"),
    "users.list": (directory.list_users, "users:read"),
    "views.open": (views.open_modal, ""),
    "views.publish": (views.publish, ""),
    "views.update": (views.update, ""),
}

KINDS = {"channel": "channels", "group": "groups", "im": "im", "mpim": "mpim"}
EVERY_SCOPE = {scope.format(kind=kind) for _, scope in METHODS.values() for kind in KINDS.values() if scope}
EVERY_SCOPE |= {"app_mentions:read", "reactions:read"}  # these bring events, and no method
