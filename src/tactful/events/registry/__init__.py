"""Avro and Protobuf through a schema registry. Needs the [registry] extra."""
