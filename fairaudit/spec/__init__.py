"""The audit spec: its model, and reading it from YAML or a mapping."""
