"""Measures a model through the serving path, and fits thresholds to it. None of it needs torch."""
