"""What runs a Plan. A back end sees nothing else, and none imports another."""
