"""The loop that every batch of masks passes through, with its limits, budget and archive."""

from fewer._run.budget import Budget, Stop
from fewer._run.limits import Limits, Masks, Scores
from fewer._run.run import Archive, Run, tied

__all__ = ["Archive", "Budget", "Limits", "Masks", "Run", "Scores", "Stop", "tied"]
