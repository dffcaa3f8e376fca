"""From a worldview to a metric and a list of mitigators, with the reason for each choice."""
