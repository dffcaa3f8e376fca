"""Every guess about a file. Each becomes a key of the spec, or a question for the user."""
