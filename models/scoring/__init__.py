"""From cleaned texts to probabilities."""
