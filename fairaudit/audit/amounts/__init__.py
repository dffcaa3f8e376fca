"""The strategy for means: a t test that allows for unequal spread and for skew."""
