"""Jobs and shares: long work that gets a fair part of a limited time."""
