"""Which columns a model may use, and how they become numbers."""
