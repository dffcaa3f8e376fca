"""Tests a black box for different treatment: the same cases under different names."""
