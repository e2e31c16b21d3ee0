"""Tasks for ground robots."""
