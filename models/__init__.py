"""From posts to verdicts, and all that makes and measures a model."""
