"""A user's own thresholds and terms, and the action that follows from them."""
