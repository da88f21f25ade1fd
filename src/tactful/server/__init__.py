"""The HTTP server: checks a post before it is published."""
