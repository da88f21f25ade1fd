"""Normaliser 2, which first-release models were trained with. Its output must never change."""

from tactful.normalizers.version2.cleaning import clean
from tactful.normalizers.version2.profiles import VERSION, make_normalizer

__all__ = ["VERSION", "clean", "make_normalizer"]
