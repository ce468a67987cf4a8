"""Stored values: `sampling` reads them, the `indexer` keeps them current, and `lookup` finds them."""
