"""The expression language that both back ends run: nodes, their NumPy meaning, and functions built from them."""
