"""The measures that predictions are scored by."""
