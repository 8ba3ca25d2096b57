"""The elastic-net path solver. It follows glmnet's sequence of iterates, and knows nothing of folds."""
