"""Letters that look like those of another script, from Unicode's confusables data."""
