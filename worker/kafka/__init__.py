"""Reads from and writes to Kafka, and commits only what the broker has confirmed."""
