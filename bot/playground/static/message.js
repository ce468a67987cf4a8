// One message: its author, blocks, files, reactions and thread.

import { drawBlock, picture } from "./blocks.js";
import { ask } from "./dialogs.js";
import { h } from "./dom.js";
import { act, fileUrl, world } from "./server.js";
import { asTyped, emoji, mrkdwn } from "./text.js";

const REACTIONS = { "+1": "Good answer", "-1": "Wrong answer", white_check_mark: "Verify, as a curator" };

// `link` leads to the message's thread; `continues` is true under another message by the same author,
// and `unheard` for a message that Tally will not take as a question.
export function drawMessage({ message, link, working, continues, unheard }) {
  const where = { channel: message.channel, ts: message.ts };
  const content = message.blocks?.length
    ? message.blocks.map((block) => drawBlock(block, where))
    : message.text && h("p", { dir: "auto" }, mrkdwn(message.text));
  const body = h("div.blocks", {}, content, message.files?.map(attachment), reactions(message, where));
  if (unheard) body.append(h("p.context", {}, "In a channel, Tally answers only when you mention @Tally."));
  if (link && (message.reply_count || working)) body.append(threadLink(message, link, working));
  const top = !continues && [avatar(message), byline(message)];
  const tools = !message.visible_to && toolbar(message, where, link);
  const kind = message.visible_to ? "ephemeral" : continues ? "continued" : "";
  return h(`article.${message.bot_id ? "bot" : "person"}.${kind}`, { tabIndex: -1 }, top, body, tools);
}

function avatar(message) {
  if (message.user === world.you) return h("span.avatar", { ariaHidden: "true" }, "Y");
  return h("img.avatar", { src: "/playground/static/icon.svg", alt: "" });
}

function byline(message) {
  const time = new Date(message.ts * 1000).toLocaleTimeString([], { timeStyle: "short" });
  const remark = message.visible_to ? "Only visible to you" : message.edited && !message.bot_id && "edited";
  const name = h("b", {}, world.names[message.user] ?? "Slack");
  return h("div.byline", {}, name, message.bot_id && h("span.app", {}, "APP"), h("time", {}, time), remark);
}

function attachment(file) {
  if (file.mode === "tombstone") return h("p.context", {}, "This file was deleted.");
  if (file.mimetype.startsWith("image/")) return picture({ slack_file: file, alt_text: file.alt_txt || file.title });
  const size = h("small", {}, `${Math.ceil(file.size / 1000).toLocaleString()} kB`);
  const kind = h("i", {}, file.name.split(".").pop());
  return h("a.file", { href: fileUrl(file.id), download: file.name }, kind, h("b", {}, file.name), size);
}

function reactionButton(message, where, name, ...content) {
  const mine = Boolean(message.reactions?.find((each) => each.name === name)?.users.includes(world.you));
  const onclick = () => act(mine ? "unreact" : "react", { ...where, name });
  return h("button", { onclick, ariaPressed: String(mine) }, emoji(name), content);
}

function reactions(message, where) {
  const pill = ({ name, count }) => reactionButton(message, where, name, ` ${count}`);
  return message.reactions?.length > 0 && h("div.reactions", {}, message.reactions.map(pill));
}

function threadLink(message, href, working) {
  const count = message.reply_count;
  return h("a.replies", { href }, working ? `Tally ${working}` : `${count} ${count === 1 ? "reply" : "replies"}`);
}

function toolbar(message, where, link) {
  const react = ([name, title]) => Object.assign(reactionButton(message, where, name), { title, ariaLabel: title });
  const own = message.user === world.you && [
    h("button", { onclick: () => edit(message, where) }, "Edit"),
    h("button", { onclick: () => act("delete", where) }, "Delete"),
  ];
  const reply = link && h("button", { onclick: () => (location.hash = link) }, "Reply");
  return h("div.tools", {}, message.bot_id && Object.entries(REACTIONS).map(react), reply, own);
}

async function edit(message, where) {
  const content = h("textarea", { name: "text", ariaLabel: "Message", required: true, value: asTyped(message.text) });
  const values = await ask({ title: "Edit message", content, submit: "Save" });
  if (values) await act("edit", { ...where, ...values });
}
