"""The HTTP server, which checks a post before it is published: its limits, keys, page and APIs."""
