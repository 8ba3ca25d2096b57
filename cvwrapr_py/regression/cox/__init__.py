"""`coxph`: Cox's proportional hazards model as a kind of formula model."""
