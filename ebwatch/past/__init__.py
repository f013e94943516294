"""Find the packages that were built, or failed, in the past."""
