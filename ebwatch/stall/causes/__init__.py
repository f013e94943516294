"""One function for each cause. It gives a diagnosis only where the mechanism is seen, and else None."""
