"""What a law or an examiner asks for: defaults, and a section of the report."""
