"""Mitigators that change the learner."""
