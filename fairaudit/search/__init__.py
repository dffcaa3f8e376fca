"""Training fairer models and judging them on unseen rows."""
