"""Draws plain arrays. Results import these modules, and so Matplotlib, only when they plot."""
