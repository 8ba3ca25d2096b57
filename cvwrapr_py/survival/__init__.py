"""Survival responses, and the Cox likelihood and concordance of predictions for them."""
