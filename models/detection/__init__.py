"""Tells which language a post is in, and whether a model can judge it."""
