"""glmnet, its fits and what is done with them, and paths from other libraries."""
