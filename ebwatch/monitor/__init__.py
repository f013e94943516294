"""Joins what is followed, sampled and judged into snapshots, and keeps doing so."""
