"""Mitigators that change a model's output."""
