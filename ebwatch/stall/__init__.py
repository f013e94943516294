"""Is the build stuck, and why. Pure: samples and the time come in as arguments."""
