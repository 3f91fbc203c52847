"""The scikit-learn selector."""

from fewer._selector.feature_selector import FeatureSelector
from fewer._selector.trace import Status

__all__ = ["FeatureSelector", "Status"]
