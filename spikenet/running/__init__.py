"""Running a network: the Simulation, and what it needs besides a Plan."""
