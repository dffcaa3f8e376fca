"""From a count table to each section of an audit."""
