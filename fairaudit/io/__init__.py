"""Files, frames and engines in, columns out; and outputs that destroy nothing."""
