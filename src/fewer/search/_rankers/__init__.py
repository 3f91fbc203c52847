"""Filters that rank or pick columns without a model."""
