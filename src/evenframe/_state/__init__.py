"""What a simulation's parts share: how they declare their state, undo it, and are hooked into."""
