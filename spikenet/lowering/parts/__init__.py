"""One class for each kind of part of a network, all with the interface of `part.py`."""
