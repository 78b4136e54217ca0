"""Turns differential equations into what a step adds to each variable."""
