"""Models and their preparation."""
