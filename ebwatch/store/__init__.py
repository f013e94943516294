"""What ebwatch keeps about builds in its state directory."""
