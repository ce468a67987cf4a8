"""Each warehouse has an index of its own. The old rows name none, so the next start reads them again."""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    op.drop_table("tally_indexed_tables")
    op.create_table(
        "tally_indexed_tables",
        sa.Column("warehouse", sa.Text, primary_key=True),
        sa.Column("key", sa.Text, primary_key=True),
        sa.Column("shape", sa.Text, nullable=False),
        sa.Column("size", sa.Text, nullable=False),
        sa.Column("read_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("samples", sa.Text, nullable=False),
    )
