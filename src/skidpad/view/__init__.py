"""Draws a task's scene."""
