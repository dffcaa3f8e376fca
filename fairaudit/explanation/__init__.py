"""Where a gap comes from, and whom it falls on."""
