"""What the worker and the server share: batching, processes, health, metrics and logs."""
