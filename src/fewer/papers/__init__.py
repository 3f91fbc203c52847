"""The experiments of the two papers, rerun and set beside their published figures."""

from fewer.papers._reproduction import Reproduction, reproduce

__all__ = ["Reproduction", "reproduce"]
