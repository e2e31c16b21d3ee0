"""The places that vehicles move in, and how they look."""
