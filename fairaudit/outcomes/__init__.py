"""Each kind of outcome, as questions for the audit."""
