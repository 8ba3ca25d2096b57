"""Runs the real R packages through rpy2, and compares their results with ours."""
