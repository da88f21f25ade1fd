"""One module for each feed, which finds the posts in its events."""
