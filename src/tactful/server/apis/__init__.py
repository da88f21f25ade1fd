"""The three APIs, which give one set of verdicts in different shapes. None of them knows HTTP."""
