# Blocks at and past Slack's limits.
#   !repeat [x, n]  is x, a text or a list, n times over
#   !limit n        makes two cases: accepted at n, refused at n + 1
# Every other case under `refused` must be refused, for the reason given.

shared:
  - &word {type: plain_text, text: a}
  - &cell {type: raw_text, text: a}
  - &table {type: table, rows: [[*cell]]}
  - &button {type: button, text: *word}
  - &option {text: *word, value: a}

limits:
  blocks in a message: !repeat [[{type: divider}], !limit 50]
  block id: [{type: divider, block_id: !repeat [a, !limit 255]}]
  header: [{type: header, text: {type: plain_text, text: !repeat [a, !limit 150]}}]
  section text: [{type: section, text: {type: mrkdwn, text: !repeat [a, !limit 3000]}}]
  section fields: [{type: section, fields: !repeat [[*word], !limit 10]}]
  section field text: [{type: section, fields: [{type: mrkdwn, text: !repeat [a, !limit 2000]}]}]
  context elements: [{type: context, elements: !repeat [[*word], !limit 10]}]
  actions elements: [{type: actions, elements: !repeat [[*button], !limit 25]}]
  action id: [{type: actions, elements: [{<<: *button, action_id: !repeat [a, !limit 255]}]}]
  button value: [{type: actions, elements: [{<<: *button, value: !repeat [a, !limit 2000]}]}]
  button text: [{type: actions, elements: [{type: button, text: {<<: *word, text: !repeat [a, !limit 75]}}]}]
  select options: [{type: actions, elements: [{type: static_select, options: !repeat [[*option], !limit 100]}]}]
  option value:
    - {type: actions, elements: [{type: static_select, options: [{text: *word, value: !repeat [a, !limit 150]}]}]}
  alt text: [{type: image, image_url: "http://localhost/a.png", alt_text: !repeat [a, !limit 2000]}]
  tables in a message: !repeat [[*table], !limit 1]
  table rows: [{type: table, rows: !repeat [[[*cell]], !limit 100]}]
  table columns: [{type: table, rows: [!repeat [[*cell], !limit 20]]}]
  table characters: [{type: table, rows: [[*cell], [{<<: *cell, text: !repeat [a, !limit 9999]}]]}]
  characters in all:
    - {type: section, fields: !repeat [[{<<: *word, text: !repeat [a, 2000]}], 6]}
    - {type: section, text: {<<: *word, text: !repeat [a, !limit 1200]}}

refused:
  an empty cell: [at least 1 character, [{type: table, rows: [[{type: raw_text, text: ""}]]}]]
  a number as a cell's text: [valid string, [{type: table, rows: [[{type: raw_text, text: 5}]]}]]
  an empty section: [needs text or fields, [{type: section}]]
  empty text: [at least 1 character, [{type: section, text: {type: mrkdwn, text: ""}}]]
  an empty context: [at least 1 item, [{type: context, elements: []}]]
  an unknown block: [marquee, [{type: marquee}]]
  an unknown field: [not permitted, [{type: section, text: {<<: *word, verbatim: true}}]]
  a null field: ["null", [{type: section, text: *word, accessory: null}]]
  markup in a header: [plain_text, [{type: header, text: {type: mrkdwn, text: a}}]]
  one block id twice: [block_id must be unique, !repeat [[{type: divider, block_id: a}], 2]]
  one action id twice:
    [action_id must be unique, [{type: actions, elements: !repeat [[{<<: *button, action_id: a}], 2]}]]
  a select that starts on no option:
    - one of the options
    - [{type: actions, elements: [{type: static_select, options: [*option], initial_option: {text: *word, value: b}}]}]
  an image with no alt text: [required, [{type: image, image_url: "http://localhost/a.png"}]]
  an image with no source: [either image_url or slack_file, [{type: image, alt_text: a}]]
  a malformed file id: [pattern, [{type: image, alt_text: a, slack_file: {id: F12}}]]
  an unknown file: [invalid slack file, [{type: image, alt_text: a, slack_file: {id: F123456789}}]]
  a block that Tally does not use: [markdown, [{type: markdown, text: a}]]
  a mention in rich text:
    ["should be 'text'", [{type: rich_text, elements: [{type: rich_text_section, elements: [{type: user, user_id: U1}]}]}]]
