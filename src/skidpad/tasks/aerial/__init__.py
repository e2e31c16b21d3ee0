"""Tasks for aircraft."""
