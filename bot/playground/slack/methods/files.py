"""The three-step upload. A file is of no use until Slack has processed it, some time after the last step."""

import asyncio
import mimetypes

from bot.playground.slack.channel import Channel
from bot.playground.slack.methods.chat import content_of
from bot.playground.slack.wire import BOT_USER_ID, Json, Refused, only
from bot.playground.slack.workspace import FROM_BOT, File, Workspace

MAX_ALT_CHARACTERS = 1000


def start_upload(slack: Workspace, args: Json) -> Json:
    if int(args["length"]) < 1:
        raise Refused("invalid_arguments", "length must be greater than 0")
    if len(args.get("alt_txt", "")) > MAX_ALT_CHARACTERS:
        raise Refused("alt_txt_too_large")
    file = File(slack.new_id("F"), args["filename"], args["filename"], args.get("alt_txt", ""))
    slack.files[file.id] = file
    return {"file_id": file.id, "upload_url": f"{slack.url}/upload/{file.id}"}


def complete_upload(slack: Workspace, args: Json) -> Json:
    channel = slack.channel(args["channel_id"]) if args.get("channel_id") else None
    files = [_find(slack, entry["id"]) for entry in args["files"]]
    if any(file.completed or not file.content for file in files):
        raise Refused("file_not_found")
    comment = {"text": args["initial_comment"]} if args.get("initial_comment") else only(args, "blocks")
    content = content_of(slack, comment) if comment else {**FROM_BOT, "text": ""}
    for file, entry in zip(files, args["files"], strict=True):
        file.title, file.completed = entry.get("title", file.name), True
    response = {"files": [_describe(slack, file) for file in files]}
    work = (slack, files, channel, content, args.get("thread_ts"))
    if slack.file_delay_seconds:
        asyncio.get_running_loop().call_later(slack.file_delay_seconds, _process, *work)
    else:
        _process(*work)
    return response


def _process(
    slack: Workspace, files: list[File], channel: Channel | None, content: Json, thread_ts: str | None
) -> None:
    files = [file for file in files if file.id in slack.files]
    for file in files:
        file.ready = True
    if channel and files:
        attached = {"subtype": "file_share", "files": [_describe(slack, file) for file in files]}
        message = slack.post(channel, content | attached, thread_ts)
        for file in files:
            file.shares.append(message)
        slack.echo(slack.message_event(message))


def delete(slack: Workspace, args: Json) -> Json:
    file = slack.files.pop(_find(slack, args["file"]).id)
    tombstone = {"id": file.id, "mode": "tombstone"}
    for message in file.shares:
        message["files"] = [tombstone if each["id"] == file.id else each for each in message["files"]]
    return {}


def _find(slack: Workspace, id: str) -> File:
    if id not in slack.files:
        raise Refused("file_not_found")
    return slack.files[id]


def _describe(slack: Workspace, file: File) -> Json:
    mimetype = file.image_type or mimetypes.guess_type(file.name)[0] or "application/octet-stream"
    return {
        "id": file.id,
        "name": file.name,
        "title": file.title,
        "alt_txt": file.alt_text,
        "user": BOT_USER_ID,
        "size": len(file.content),
        "mimetype": mimetype if file.ready else "",
        "url_private": f"{slack.url}/files/{file.id}",
        "permalink": f"{slack.url}/files/{file.id}",
    }
