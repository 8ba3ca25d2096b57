"""Models: glmnet, and what is done with its fits."""
