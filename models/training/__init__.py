"""The one training loop, and what every recipe puts through it. Serving never imports this."""
