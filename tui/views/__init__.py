"""Widgets that fill the screen and scroll. They keep the cursor and the folds, and nothing about the build."""
