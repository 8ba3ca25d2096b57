"""The models that R's `lm`, `glm`, `coxph` and caret's `train` saved, which predict from raw rows."""
