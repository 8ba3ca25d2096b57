"""The bootstrap, and honest estimates of how well a whole procedure predicts."""
