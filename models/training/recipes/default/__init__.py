"""How the built-in model is made: a large teacher, and the small network distilled from it."""
