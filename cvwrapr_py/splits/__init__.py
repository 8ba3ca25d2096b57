"""Splits of the rows, and each R package's way of drawing them."""
