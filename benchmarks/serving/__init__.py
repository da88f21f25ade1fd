"""What benchmarks/http.py runs: a load generator, and the server that tactful is compared with."""
