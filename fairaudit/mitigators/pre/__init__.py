"""Mitigators that change the training data."""
