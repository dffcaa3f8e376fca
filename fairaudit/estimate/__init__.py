"""Values, intervals and tests, as pure functions of counts."""
