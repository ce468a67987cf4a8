"""Writing messages, reactions and the working sign."""

from bot.playground.slack.channel import on_the_wire
from bot.playground.slack.validation import check_blocks
from bot.playground.slack.wire import BOT_USER_ID, MAX_TEXT_CHARACTERS, Json, Refused, only
from bot.playground.slack.workspace import FROM_BOT, Workspace

OPTIONS = ("parse", "link_names", "mrkdwn", "unfurl_links", "unfurl_media")
MAX_UPDATE_CHARACTERS = 4000
MAX_PROMPTS = 4


def post(slack: Workspace, args: Json) -> Json:
    target = args["channel"]
    channel = slack.channel(slack.dm(target) if target in slack.users else target)
    message = slack.post(channel, content_of(slack, args), args.get("thread_ts"))
    slack.echo(slack.message_event(message))
    return {"channel": channel.id, "ts": message["ts"], "message": on_the_wire(message)}


def post_ephemeral(slack: Workspace, args: Json) -> Json:
    channel, content = slack.channel(args["channel"]), content_of(slack, args)
    if args["user"] not in channel.members:
        raise Refused("user_not_in_channel")
    message = {"type": "message", "ts": slack.new_ts(), "visible_to": args["user"], **content}
    # Slack accepts one for a thread that has no reply yet, and shows it to nobody.
    if not args.get("thread_ts") or channel.replies(args["thread_ts"]):
        slack.ephemerals.append(message | only(args, "channel", "thread_ts"))
    return {"message_ts": message["ts"]}


def update(slack: Workspace, args: Json) -> Json:
    message = _own_message(slack, args, "cant_update_message")
    if len(args.get("text", "")) > MAX_UPDATE_CHARACTERS:
        raise Refused("msg_too_long")
    if only(args, "unfurl_links", "unfurl_media"):
        raise Refused("invalid_arguments", "chat.update takes no unfurl arguments")
    edited = {"edited": {"user": BOT_USER_ID, "ts": slack.new_ts()}}
    slack.echo(slack.change(message, {"blocks": []} | content_of(slack, args) | edited))
    return {**only(message, "channel", "ts", "text"), "message": on_the_wire(message)}


def delete(slack: Workspace, args: Json) -> Json:
    slack.echo(slack.remove(_own_message(slack, args, "cant_delete_message")))
    return only(args, "channel", "ts")


def _own_message(slack: Workspace, args: Json, error: str) -> Json:
    message = slack.channel(args["channel"]).find(args["ts"])
    if message["user"] != BOT_USER_ID:
        raise Refused(error)
    return message


def content_of(slack: Workspace, args: Json) -> Json:
    text, blocks = args.get("text", ""), args.get("blocks", [])
    if "markdown_text" in args:
        raise Refused("markdown_text_conflict" if text or blocks else "invalid_arguments")
    if not text and not blocks:
        raise Refused("no_text")
    check_blocks(blocks, slack.is_image)
    content = {**FROM_BOT, "text": text[:MAX_TEXT_CHARACTERS], "posted_with": only(args, *OPTIONS)}
    return content | ({"blocks": with_ids(slack, blocks)} if blocks else {}) | _metadata(args)


def with_ids(slack: Workspace, blocks: list[Json]) -> list[Json]:
    return [{"block_id": slack.new_id("b"), **block} for block in blocks]


def _metadata(args: Json) -> Json:
    match args.get("metadata"):
        case None | {"event_type": str(), "event_payload": dict()}:
            return only(args, "metadata")
    raise Refused("invalid_metadata_schema")


def add_reaction(slack: Workspace, args: Json) -> Json:
    slack.echo(slack.mark(_reacted_to(slack, args), BOT_USER_ID, args["name"], added=True))
    return {}


def remove_reaction(slack: Workspace, args: Json) -> Json:
    slack.echo(slack.mark(_reacted_to(slack, args), BOT_USER_ID, args["name"], added=False))
    return {}


def _reacted_to(slack: Workspace, args: Json) -> Json:
    return slack.channel(args["channel"]).find(args["timestamp"])


def set_session_status(slack: Workspace, args: Json) -> Json:
    if args["status"] not in ("processing", "active", "suspended", "closed"):
        raise Refused("invalid_arguments", "unknown status")
    channel, thread_ts = slack.channel(args["channel_id"]), args["thread_ts"]
    slack.working.pop((channel.id, thread_ts), None)
    if args["status"] == "processing":
        channel.find(thread_ts, "invalid_thread_ts")
        slack.working[channel.id, thread_ts] = "is working…"
    return {}


def set_prompts(slack: Workspace, args: Json) -> Json:
    prompts = args["prompts"]
    if len(prompts) > MAX_PROMPTS or not all(each.get("title") and each.get("message") for each in prompts):
        raise Refused("invalid_arguments", "at most four prompts, each with a title and a message")
    slack.prompts[slack.channel(args["channel_id"]).id] = prompts
    return {}
