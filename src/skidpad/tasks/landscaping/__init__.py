"""Tasks for a rover that moves soil."""
