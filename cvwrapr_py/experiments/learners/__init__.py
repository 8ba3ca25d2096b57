"""What users pass as a learner: a name, a scikit-learn estimator or a formula model."""
