"""fairaudit inside scikit-learn: a classifier that mitigates, and scorers of fairness."""
