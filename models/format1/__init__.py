"""Serves first-release model folders, which must give their old verdicts. Nothing writes them."""

from pathlib import Path
from typing import Final

# A folder with no language table of its own used the built-in model's, which was this one.
LANGUAGE_TABLE: Final = Path(__file__).with_name("languages.safetensors")
