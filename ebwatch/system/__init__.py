"""Reads processes, limits and resources from the machine. Nothing here disturbs what it reads."""
