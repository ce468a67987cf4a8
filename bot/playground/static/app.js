// Keeps the page in step with the playground's Slack. The address says where the visitor is: #dm/THREAD.

import { drawBlock } from "./blocks.js";
import { frame } from "./dialogs.js";
import { $, h, sync } from "./dom.js";
import { drawMessage } from "./message.js";
import { act, get, report, world } from "./server.js";
import { asTyped } from "./text.js";

const MENTION = "@Tally ";
const PLACES = {
  channel: { title: "# data", prefix: MENTION, placeholder: "Mention @Tally to ask a question" },
  dm: { title: "Tally", tab: "messages", prefix: "", placeholder: "Ask Tally a question" },
  home: { title: "App Home", tab: "home", prefix: "", placeholder: "" },
};

let place, thread;
let welcome = { questions: [] };
let seenInDm = 0;
let polling = new AbortController();

function navigate() {
  const [name, ts = ""] = location.hash.slice(1).split("/");
  const before = place;
  [place, thread] = [Object.hasOwn(PLACES, name) ? name : "channel", ts];
  if (place !== before) enter();
  polling.abort();
}

function enter() {
  const { title, tab, prefix, placeholder } = PLACES[place];
  const box = $("#composer textarea");
  if (["", MENTION].includes(box.value)) box.value = prefix;
  box.placeholder = placeholder;
  $("#title").textContent = title;
  $("#home").hidden = place !== "home";
  $("#conversation").hidden = $("#asking").hidden = place === "home";
  for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = link.dataset.place === place;
  if (tab) act("open", { tab });
}

async function arrive() {
  welcome = await get("welcome");
  $("#topic").textContent = welcome.topic;
  $("#hint").textContent = welcome.hint;
}

async function follow() {
  let since = -1;
  let arrived = false;
  for (;;) {
    polling = new AbortController();
    try {
      if (!arrived) await arrive();
      arrived = true;
      const state = await get("state", { place, thread, since }, polling.signal);
      if (state) draw(Object.assign(world, state));
      since = world.version;
    } catch (error) {
      since = -1;
      if (error.name === "AbortError") continue;
      arrived = false;
      report();
      await new Promise((resolve) => setTimeout(resolve, 1000));
    }
  }
}

function draw() {
  if (place === "dm") seenInDm = world.dm_count;
  $("#unread").hidden = world.dm_count <= seenInDm;
  drawConversation();
  drawThread();
  drawModal(world.modal);
  sync($("#home"), world.home?.blocks ?? [], (block) => drawBlock(block, { view_id: world.home.id }));
}

function drawConversation() {
  const items = world.messages.map((message) => ({
    message,
    link: `#${place}/${message.ts}`,
    working: world.working[message.ts],
    unheard: message.user === world.you && !isForTally(asTyped(message.text)),
  }));
  showMessages($("#messages"), items);
  const asked = world.messages.map((message) => message.text).join("\n");
  const offered = new Set([...world.prompts.map((prompt) => prompt.message), ...welcome.questions]);
  const fresh = [...offered].filter((question) => !asked.includes(question)).slice(0, 4);
  const starter = (question) => h("button", { onclick: () => say(PLACES[place].prefix + question) }, question);
  sync($("#starters"), fresh, starter);
}

function drawThread() {
  const messages = world.thread ?? [];
  const author = (message) => message && `${message.user} ${message.visible_to}`;
  const continues = (index) => index > 1 && author(messages[index]) === author(messages[index - 1]);
  $("#thread").hidden = !world.thread;
  showMessages($("#replies"), messages.map((message, index) => ({ message, continues: continues(index) })));
  $("#working").hidden = !world.working[thread];
  $("#working span").textContent = `Tally ${world.working[thread]}`;
}

function showMessages(list, items) {
  const newest = items.at(-1)?.message.ts ?? "";
  sync(list, items, drawMessage);
  if (newest && newest !== list.dataset.newest) reveal(list.lastChild);
  list.dataset.newest = newest;
}

// A long table or a chart comes into view only as far as it can without pushing the headline out.
async function reveal(article) {
  const chart = article.querySelector(".picture img");
  await chart?.decode().catch(() => {});
  if (article.nextSibling) return;
  article.scrollIntoView({ block: "nearest" });
  const answer = (chart && article.previousSibling) || article;
  const top = (element) => element.getBoundingClientRect().top;
  if (top(answer) < top(article.closest(".scroll"))) answer.scrollIntoView({ block: "start" });
}

function drawModal(view) {
  const dialog = $("#modal");
  if (!view) {
    dialog.close();
    return dialog.replaceChildren();
  }
  const { errors = {}, ...unchanging } = view;
  sync(dialog, [unchanging], modalForm);
  dialog.ariaLabel = view.title.text;
  if (!dialog.open) dialog.showModal();
  for (const field of dialog.querySelectorAll("[name]")) {
    field.parentElement.querySelector(".error")?.remove();
    if (errors[field.name]) field.after(h("span.error", { role: "alert" }, errors[field.name]));
  }
}

function modalForm(view) {
  return frame({
    title: view.title.text,
    content: view.blocks.map((block) => drawBlock(block, { view_id: view.id })),
    close: view.close?.text ?? "Close",
    submit: view.submit?.text,
    onclose: () => act("close"),
    onsubmit: (values) => act("submit", { view_id: view.id, values }),
  });
}

const isForTally = (text) => place === "dm" || /(?<![\w.])@tally\b/i.test(text);

async function say(text, thread_ts) {
  const message = await act("say", { place, text, thread_ts });
  if (message && !thread_ts && isForTally(text)) location.hash = `${place}/${message.ts}`;
  return message;
}

function compose(form, send, blank) {
  const box = form.querySelector("textarea");
  box.onkeydown = (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    form.requestSubmit();
  };
  form.onsubmit = async (event) => {
    event.preventDefault();
    // The box starts with a mention, and people often type their own.
    const text = box.value.trim().replace(/^@tally\s+(?=@tally\b)/i, "");
    if (!text) return;
    box.value = blank();
    if (!(await send(text))) box.value = text;
  };
}

compose($("#composer"), say, () => PLACES[place].prefix);
compose($("#reply"), (text) => say(text, thread), () => "");
$("#close-thread").onclick = () => (location.hash = place);
$("#working button").onclick = () => act("stop", { channel: world.places[place], ts: thread });
$("#modal").oncancel = () => act("close");
addEventListener("hashchange", navigate);
navigate();
follow();
