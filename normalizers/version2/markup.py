"""The emoji that version 2 knows."""

from tactful.normalizers.markup import EMOJI

__all__ = ["EMOJI"]
