"""Audits of pay, prices and a regression model's predictions."""
