"""Snapshots as text. Pure."""
