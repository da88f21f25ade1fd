"""The recipes that `tactful train` runs."""
