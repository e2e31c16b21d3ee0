"""Errors, settings and files: what every other folder needs."""
