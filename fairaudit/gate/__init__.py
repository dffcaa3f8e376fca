"""Rules and groupings in, a verdict out."""
