"""Who is joined to whom, in which order, and with which values."""
