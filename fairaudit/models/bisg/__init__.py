"""Bayesian Improved Surname Geocoding: probabilities of race from a surname and a ZIP code."""
