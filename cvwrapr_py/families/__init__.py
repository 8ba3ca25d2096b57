"""Distributions and link functions."""
