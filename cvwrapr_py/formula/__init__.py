"""R's model formulas: text becomes terms, terms and data a model frame, and that a design and a matrix."""
