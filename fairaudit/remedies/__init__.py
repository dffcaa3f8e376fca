"""From a gap to the people: raises, refunds, and the cases to review."""
