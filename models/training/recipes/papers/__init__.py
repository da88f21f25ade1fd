"""The systems of the two OffensEval 2020 papers. docs/papers.md compares the results."""
