"""Boxes over the dashboard that ask for something."""
