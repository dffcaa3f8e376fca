"""What a cell means: a group, an outcome, a number, a date, or nothing."""
