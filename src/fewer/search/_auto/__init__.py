"""The default method."""

from fewer.search._auto.method import Auto

__all__ = ["Auto"]
