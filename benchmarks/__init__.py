"""Comparisons with peer libraries. Run each as `python -m benchmarks.NAME`."""
