"""Finding devices, checking them, and compiling for them."""
