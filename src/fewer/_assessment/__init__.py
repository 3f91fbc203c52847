"""How a selection does on rows that it never saw."""

from fewer._assessment.comparison import Comparison, compare
from fewer._assessment.nested import assess
from fewer._assessment.related import q_values
from fewer._assessment.result import Assessment

__all__ = ["Assessment", "Comparison", "assess", "compare", "q_values"]
