"""Audits of anything with a rate: decisions, cutoffs, grades, classes and stages."""
