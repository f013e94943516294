"""Hangs and healthy builds with real tools, under real EasyBuild. README.md says how to run them."""
