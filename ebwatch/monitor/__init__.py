"""Watches the builds of this node. For each one: collect, judge, respond, and make the `Build`."""
