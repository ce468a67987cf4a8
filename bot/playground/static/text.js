// Slack's three kinds of text: plain_text, mrkdwn and rich_text.

import { h } from "./dom.js";
import { world } from "./server.js";

const EMOJI = {
  "+1": "👍", thumbsup: "👍", "-1": "👎", thumbsdown: "👎", white_check_mark: "✅", eyes: "👀",
  warning: "⚠️", lock: "🔒", pray: "🙏", tada: "🎉",
};
const ENTITIES = { "&amp;": "&", "&lt;": "<", "&gt;": ">" };
const MARKS = { "*": "b", _: "i", "~": "s" };
const STYLES = { bold: "b", italic: "i", strike: "s", underline: "u", code: "code" };
const PARAGRAPHS = { rich_text_section: "p", rich_text_preformatted: "pre", rich_text_quote: "blockquote" };
const MARKUP = new RegExp(
  [
    "```\\n?(?<block>[^]+?)```\\n?",
    "`(?<code>[^`\\n]+)`",
    "<(?<token>[^<>]+)>",
    "^&gt; ?(?<quote>.*)\\n?",
    "(?<![\\p{L}\\p{N}])(?<mark>[*_~])(?<marked>\\S(?:[^\\n]{0,500}?\\S)??)\\k<mark>(?![\\p{L}\\p{N}])",
  ].join("|"),
  "gmu",
);

export const emoji = (name) => (Object.hasOwn(EMOJI, name) ? EMOJI[name] : `:${name}:`);
const withEmoji = (text) => text.replace(/:([a-z0-9_+-]+):/g, (_, name) => emoji(name));
const decode = (text) => text.replace(/&(amp|lt|gt);/g, (entity) => ENTITIES[entity]);

export function textObject(object) {
  if (object.type === "mrkdwn") return mrkdwn(object.text);
  return object.emoji === false ? object.text : withEmoji(object.text);
}

export function mrkdwn(text) {
  const nodes = [];
  let end = 0;
  for (const match of text.matchAll(MARKUP)) {
    nodes.push(withEmoji(decode(text.slice(end, match.index))), markup(match.groups));
    end = match.index + match[0].length;
  }
  return [...nodes, withEmoji(decode(text.slice(end)))];
}

function markup({ block, code, token, quote, mark, marked }) {
  if (block || code) return h(block ? "pre" : "code", {}, asTyped(block ?? code));
  if (mark) return h(MARKS[mark], {}, mrkdwn(marked));
  if (!token) return h("blockquote", {}, mrkdwn(quote));
  const [target, label] = splitToken(token);
  return "@#!".includes(target[0]) ? mention(target) : link(target, label);
}

function splitToken(token) {
  const [target, ...label] = decode(token).split("|");
  return [target, label.join("|") || target];
}

// A message's text as its author typed it.
export function asTyped(text) {
  return text.replace(/<([^<>]+)>|&(?:amp|lt|gt);/g, (entity, token) => {
    if (!token) return ENTITIES[entity];
    return "@#!".includes(token[0]) ? nameOf(splitToken(token)[0]) : splitToken(token)[1];
  });
}

const nameOf = (target) => (target[0] === "#" ? "#" : "@") + (world.names[target.slice(1)] ?? target.slice(1));
const mention = (target) => h("span.mention", {}, nameOf(target));

function link(url, label) {
  if (!/^(https?|mailto):/i.test(url)) return label;
  return h("a", { href: url, target: "_blank", rel: "noopener noreferrer" }, label);
}

export function richText(element) {
  if (element.type === "rich_text_list") {
    const items = element.elements.map((item) => h("li", {}, item.elements.map(styled)));
    return h(element.style === "ordered" ? "ol" : "ul", {}, items);
  }
  return h(PARAGRAPHS[element.type], {}, element.elements.map(styled));
}

function styled(run) {
  const styles = Object.keys(STYLES).filter((style) => run.style?.[style]);
  return styles.reduce((inner, style) => h(STYLES[style], {}, inner), run.text);
}
