"""Native stacks without a stop: ebwatch copies each thread's stack, and a helper process unwinds the copies."""
