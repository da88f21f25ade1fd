"""Google's Perspective API: its messages, its errors, its discovery document and `analyze`."""
