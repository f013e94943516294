"""Turns changes between snapshots into events, and delivers them."""
