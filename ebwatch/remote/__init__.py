"""Builds on other nodes: ebwatch runs there through ssh or srun, and sends its snapshots back on a pipe."""
