"""Labelled posts: their readers, their splits and the project's own rows."""

from pathlib import Path

FOLDER = Path(__file__).parent
