"""The tools that fetch what the first prompt lacked."""

from typing import Any

from agent.model.conversation import Conversation
from agent.model.rows import MOST_ROWS, explored_rows
from agent.model.tools.arguments import Texts
from agent.warehouse.errors import QueryError, TooCostly

TABLES_FOUND = 5


async def run_sql(conversation: Conversation, /, sql: str, **_: Any) -> str:
    run, querier = conversation.run, conversation.querier
    try:
        result = await querier.fetch(run, sql, max_rows=MOST_ROWS, weigh=True)
    except TooCostly as error:
        return f"Error: {error}"
    except QueryError as error:
        return conversation.query_failed(sql, error)
    conversation.explored_sql = sql
    rows = explored_rows(result)
    run.evidence += [sql, rows]
    return rows


async def find_tables(conversation: Conversation, /, query: str, **_: Any) -> str:
    knowledge, access = conversation.querier.knowledge, conversation.run.access
    tables = await knowledge.find_tables(query, access, TABLES_FOUND * 3)
    if not tables:
        return "No table matches."
    described = await knowledge.describe([table.key for table in tables[:TABLES_FOUND]], access)
    others = ", ".join(table.key for table in tables[TABLES_FOUND:])
    return f"{described}\nLess likely: {others}" if others else described


async def describe_tables(conversation: Conversation, /, tables: Texts, **_: Any) -> str:
    return await conversation.querier.knowledge.describe(tables, conversation.run.access)


async def find_values(conversation: Conversation, /, text: str, **_: Any) -> str:
    querier = conversation.querier
    matches = await querier.knowledge.find_values(text, conversation.run.access)
    lines = [
        f"{m.table}.{m.column} = {querier.warehouse.dialect.literal(m.value)}" for m in matches[:MOST_ROWS]
    ]
    return "\n".join(lines) or "No indexed value matches. Not every column is indexed."
