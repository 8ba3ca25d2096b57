"""R's `lm`, `glm`, `coxph` and `stepAIC`. A recipe becomes a problem, that a fit, and the three together a model."""
