"""Cross-validated scores of column subsets."""

from fewer._scoring.scorer import SubsetScorer

__all__ = ["SubsetScorer"]
