"""R's model formulas: text becomes terms, terms and data a model frame, and that a design and a matrix."""

from cvwrapr_py.formula.matrix import model_matrix

__all__ = ["model_matrix"]
