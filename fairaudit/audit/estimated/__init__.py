"""Audits of groups that are known only as probabilities."""
