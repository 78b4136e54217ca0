"""What a run returns, and how to look at it."""
