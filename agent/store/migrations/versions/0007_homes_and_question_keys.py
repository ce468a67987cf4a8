"""A verified query records where it was tested, and answers can be counted by question."""

import sqlalchemy as sa
from alembic import op

from agent.gold.wording import question_key

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.add_column("tally_gold", sa.Column("homes", sa.Text, nullable=False, server_default=""))
    op.add_column("tally_rated", sa.Column("as_typed", sa.Boolean, nullable=False, server_default=sa.false()))
    op.add_column("tally_gold", sa.Column("tested_on", sa.Text, nullable=False, server_default=""))
    _add_question_keys("tally_answers", "id")
    _add_question_keys("tally_rated", "answer_id")
    counted = ["question_key", "private", "created_at", "status", "verified", "id"]
    op.create_index("ix_tally_answers_by_question", "tally_answers", counted)
    op.create_index("ix_tally_rated_question_key", "tally_rated", ["question_key"])


def _add_question_keys(table: str, primary_key: str) -> None:
    op.add_column(table, sa.Column("question_key", sa.Text, nullable=False, server_default=""))
    db = op.get_bind()
    rows = db.execute(sa.text(f"SELECT {primary_key}, question FROM {table} WHERE question <> ''"))
    if keys := [{"id": row_id, "key": question_key(question)} for row_id, question in rows]:
        db.execute(sa.text(f"UPDATE {table} SET question_key = :key WHERE {primary_key} = :id"), keys)
