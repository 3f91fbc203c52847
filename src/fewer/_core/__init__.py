"""Checks and views of what callers pass in: tables, targets and seeds."""
