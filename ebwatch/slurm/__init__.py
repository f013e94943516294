"""Asks Slurm about jobs."""
