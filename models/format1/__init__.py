"""What model folders of format 1, from the first release, need to give their old verdicts."""
