"""Choose phases, so that periodic tasks load every tick alike."""
