"""Audits of ranked lists."""
