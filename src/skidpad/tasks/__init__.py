"""What vehicles are asked to do: a folder a family, a file a task."""
