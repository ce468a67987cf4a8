# What the model is told about each tool. agent/model/tools.py says what they do and when they are offered.
answer:
  description: Run the final query and show its result.
  required: [sql]
  properties:
    sql: {type: string}
    headline: {type: string}
    assumptions: {type: array, items: {type: string}}
    chart: &chart {type: string, enum: [line, bar, stacked, scatter, pie, none]}
    export: &export {type: string, enum: [csv, xlsx], description: if a file is wanted}
    language: {type: string, description: ISO code if not en}
    more:
      type: array
      description: further questions in the same message
      items: {type: object, properties: {sql: {type: string}, headline: {type: string}}}
    standalone: {type: string, description: the question in words that need no context}
    instead: {type: string, description: another likely reading as a question to offer}
run_sql:
  description: Peek at data that you need before answering.
  required: [sql]
  properties:
    sql: {type: string}
find_tables:
  description: Search the tables not shown. Use the schema's language. Try this before declining.
  required: [query]
  properties:
    query: {type: string}
describe_tables:
  description: Get tables' full columns, comments and samples.
  required: [tables]
  properties:
    tables: {type: array, items: {type: string}}
find_values:
  description: Find how a value is stored.
  required: [text]
  properties:
    text: {type: string}
clarify:
  description: Ask one question, only if the readings differ greatly.
  required: [question, options]
  properties:
    question: {type: string}
    options: {type: array, items: {type: string}}
reply:
  description: >-
    Reply without a query: decline, explain (the last answer, or a definition shown, naming its source),
    or list what data there is.
  required: [kind, text]
  properties:
    kind: {type: string, enum: [decline, explain, overview]}
    text: {type: string}
show_again:
  description: Show the last result as another chart or as a file, with no new query.
  properties:
    chart: *chart
    export: *export
remember:
  description: When told to, keep a standing preference (quote it), list or forget them, or teach the team a term.
  required: [action]
  properties:
    action: {type: string, enum: [keep, list, forget, teach]}
    text: {type: string}
    term: {type: string}
schedule:
  description: >-
    Only when asked to send something regularly, to alert on a condition, or to stop either.
    Omit sql to use the last result.
  required: [every]
  properties:
    every: {type: string, enum: [minute, hour, day, week, month, quarter, stop], description: for an alert hour unless told}
    interval: {type: integer}
    weekdays: {type: array, items: {type: string}}
    day: {type: integer, description: "of the month, or with weekdays which of them (1 to 4); -1 is the last"}
    at: {type: string, description: "HH:MM"}
    time_zone: {type: string, description: IANA name if one is named}
    here: {type: boolean, description: to this channel instead of the asker}
    sql: {type: string, description: with dates as of today}
    headline: {type: string}
    question: {type: string, description: what the sql answers}
    period: {type: string, description: "its relative periods in English: today, last week"}
    alert_if: {type: string, enum: [">", ">=", "<", "<=", "="]}
    value: {type: number}
    column: {type: string}
    export: *export
    language: {type: string}
