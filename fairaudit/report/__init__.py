"""One typed result in, text for people out."""
