"""Vehicle dynamics and presets."""
