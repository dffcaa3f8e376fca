"""Rows as arrays, and models on them. Only commands that train import this."""
