"""What Tally knows about the warehouse, and what people have taught it."""

import sqlalchemy as sa
from pgvector.sqlalchemy import VECTOR

from agent.store.schema import Moment, metadata

indexed_tables = sa.Table(
    "tally_indexed_tables",
    metadata,
    sa.Column("warehouse", sa.Text, primary_key=True),
    sa.Column("key", sa.Text, primary_key=True),
    sa.Column("shape", sa.Text, nullable=False),  # a digest of its columns, and of which may be read
    sa.Column("size", sa.Text, nullable=False),  # its rough row count when it was read
    sa.Column("read_at", Moment, nullable=False),
    sa.Column("samples", sa.Text, nullable=False),  # JSON: column -> [values, whether they are all]
)

annotations = sa.Table(
    "tally_annotations",
    metadata,
    sa.Column("source", sa.Text, primary_key=True),
    sa.Column("annotations", sa.JSON, nullable=False),
)

terms = sa.Table(
    "tally_terms",
    metadata,
    sa.Column("key", sa.Text, primary_key=True),
    sa.Column("name", sa.Text, nullable=False),
    sa.Column("definition", sa.Text, nullable=False),
    sa.Column("synonyms", sa.JSON, nullable=False),
    sa.Column("sql", sa.Text, nullable=False),
)

proposals = sa.Table(
    "tally_term_proposals",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("name", sa.Text, nullable=False),
    sa.Column("definition", sa.Text, nullable=False),
    sa.Column("synonyms", sa.JSON, nullable=False),
    sa.Column("sql", sa.Text, nullable=False),
    sa.Column("proposed_by", sa.Text, nullable=False),
    sa.Column("created_at", Moment, nullable=False),
)

passages = sa.Table(
    "tally_passages",
    metadata,
    sa.Column("document", sa.Text, primary_key=True),
    sa.Column("position", sa.Integer, primary_key=True),
    sa.Column("headings", sa.Text, nullable=False),
    sa.Column("text", sa.Text, nullable=False),
)

preferences = sa.Table(
    "tally_preferences",
    metadata,
    sa.Column("asker", sa.Text, primary_key=True),
    sa.Column("text", sa.Text, primary_key=True),
    sa.Column("created_at", Moment, nullable=False),
)

# A vector is found by its text's digest, so only new text is ever embedded, and models never mix.
# Its length depends on the model, so the HNSW indexes are made when a model is first used.
embeddings = sa.Table(
    "tally_embeddings",
    metadata,
    sa.Column("model", sa.Text, primary_key=True),
    sa.Column("kind", sa.Text, primary_key=True),
    sa.Column("digest", sa.Text, primary_key=True),
    sa.Column("vector", sa.LargeBinary().with_variant(VECTOR(), "postgresql"), nullable=False),
)
