"""The loop behind every front end that keeps watching."""
