"""Comparisons with R's results. Nothing here needs R."""
