"""Tasks for the race car."""
