"""The Kafka worker: its Faust app, pipeline, settings and lifecycle."""
