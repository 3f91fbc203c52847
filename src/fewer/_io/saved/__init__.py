"""Selections and models as versioned JSON. docs/saving.md defines the format."""
