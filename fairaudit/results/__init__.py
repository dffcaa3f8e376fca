"""The typed result of every command. A JSON report is these classes, field for field."""
