"""From model text to checked expressions."""
