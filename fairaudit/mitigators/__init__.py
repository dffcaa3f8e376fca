"""The methods that make a model fairer, and what they share."""
