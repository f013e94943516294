"""What lies ahead of a build: whether it can still pass, how long it will take, and how to rerun what failed."""
