"""The strategy for yes/no outcomes: Wilson, Koopman, Fisher and Mantel-Haenszel."""
