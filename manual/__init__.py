"""Builds the manual as a site: `python -m manual`."""
