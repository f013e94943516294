"""One module for each widget. A widget draws the frozen value that it is given, and does no I/O."""
