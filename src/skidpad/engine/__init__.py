"""Compiles functions about one vehicle into a batched step."""
