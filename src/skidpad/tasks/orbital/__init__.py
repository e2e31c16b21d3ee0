"""Tasks for spacecraft."""
