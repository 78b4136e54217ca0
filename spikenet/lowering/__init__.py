"""From a network's description to a Plan."""
