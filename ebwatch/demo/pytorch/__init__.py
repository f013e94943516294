"""The source tree that the demo copies, builds and tests. These are scripts: nothing imports them."""
