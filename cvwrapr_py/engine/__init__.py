"""The one loop over splits: fit, predict and score."""
