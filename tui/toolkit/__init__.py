"""Draws lines of text on Textual, and sends the terminal only the cells that changed."""
