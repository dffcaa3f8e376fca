"""A deployable model: its parts, and saving, loading and applying it."""
