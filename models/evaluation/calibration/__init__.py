"""Fits a policy's thresholds to a user's labels."""
