"""Cross-validation: thin fronts on the runner, and their results."""
