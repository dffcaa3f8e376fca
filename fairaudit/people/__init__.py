"""Files and frames in, count tables out."""
