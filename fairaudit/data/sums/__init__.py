"""The SQL that reduces rows to sums, on either engine."""
