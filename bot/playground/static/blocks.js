// Draws Block Kit. `surface` names the message or view that a press belongs to.

import { confirmed } from "./dialogs.js";
import { h } from "./dom.js";
import { act, fileUrl } from "./server.js";
import { richText, textObject } from "./text.js";

const BLOCKS = {
  actions: (block, surface) => h("div.actions", {}, block.elements.map((each) => element(each, surface))),
  context: (block) => h("div.context", {}, block.elements.map((each) => element(each))),
  divider: () => h("hr"),
  header: (block) => h("h3", {}, textObject(block.text)),
  image: (block) => h("figure", {}, block.title && h("figcaption", {}, block.title.text), picture(block)),
  input,
  rich_text: (block) => h("div.blocks", {}, block.elements.map(richText)),
  section,
  table,
};

const ELEMENTS = {
  button,
  image: picture,
  mrkdwn: (text) => h("span", {}, textObject(text)),
  plain_text: (text) => h("span", {}, textObject(text)),
  static_select: select,
};

const element = (each, surface) => ELEMENTS[each.type](each, surface);

export const drawBlock = (block, surface) => BLOCKS[block.type](block, surface);

function section(block, surface) {
  const fields = block.fields && h("div.fields", {}, block.fields.map((each) => h("p", {}, textObject(each))));
  const words = h("div", {}, block.text && h("p", { dir: "auto" }, textObject(block.text)), fields);
  return h("div.section", {}, words, block.accessory && element(block.accessory, surface));
}

function table(block) {
  const cell = (tag) => (content, column) => {
    const setting = block.column_settings?.[column] ?? {};
    const align = setting.align ?? "left";
    const text = content.type === "rich_text" ? content.elements.map(richText) : content.text;
    return h(`${tag}.${align}.${setting.is_wrapped ? "wrapped" : ""}`, {}, text);
  };
  const [header, ...rows] = block.rows;
  const head = h("thead", {}, h("tr", {}, header.map(cell("th"))));
  const body = h("tbody", {}, rows.map((row) => h("tr", {}, row.map(cell("td")))));
  return h("div.table", { tabIndex: 0 }, h("table", {}, head, body));
}

export function picture({ slack_file: file, alt_text: alt }) {
  if (!file) return h("span.context", {}, alt); // the page loads nothing from elsewhere
  const url = fileUrl(file.id ?? file.url);
  return h("a.picture", { href: url, target: "_blank" }, h("img", { src: url, alt }));
}

async function press(control, surface, value) {
  if (control.confirm && !(await confirmed(control.confirm))) return;
  await act("click", { ...surface, action_id: control.action_id, value });
}

function button(control, surface) {
  const onclick = () => press(control, surface, control.value);
  return h(`button.${control.style ?? ""}`, { type: "button", onclick }, textObject(control.text));
}

function options(menu, prompt) {
  const chosen = menu.initial_option?.value ?? "";
  const option = ({ text, value }) => h("option", { value, selected: value === chosen }, text.text);
  return [h("option", { value: "", hidden: true }, prompt), menu.options.map(option)];
}

function select(menu, surface) {
  const prompt = menu.placeholder?.text ?? "Choose…";
  const onchange = ({ target }) => press(menu, surface, target.value);
  return h("select", { ariaLabel: prompt, onchange }, options(menu, prompt));
}

function input(block) {
  const label = h("b", {}, block.label.text, block.optional && h("small", {}, " (optional)"));
  const hint = block.hint && h("small", {}, block.hint.text);
  return h("label", {}, label, field(block.element, block), hint);
}

function field(control, block) {
  const shared = { name: block.block_id, required: !block.optional };
  const placeholder = control.placeholder?.text ?? "";
  if (control.options) return h("select", shared, options(control, placeholder));
  const typing = { placeholder, value: control.initial_value ?? "", maxLength: control.max_length ?? 3000 };
  return h(control.multiline ? "textarea" : "input", { ...shared, ...typing });
}
