"""Learners: what cross-validation needs of a model, and adapters that provide it."""
