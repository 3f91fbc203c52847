"""Fuzzy ARTMAP with open prototypes, chosen by a search, and the rules that they stand for."""

from fewer._fam_bso.classifier import FAMBSOClassifier
from fewer._fam_bso.rules import Condition, Explanation, Rule

__all__ = ["Condition", "Explanation", "FAMBSOClassifier", "Rule"]
