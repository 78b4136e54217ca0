"""Brings files of earlier formats to the present schema. Nothing else knows of those formats."""
