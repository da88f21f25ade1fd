"""Tests on posts that labelled data lacks: disguised, templated, or in other languages."""
