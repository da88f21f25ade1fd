"""Every use of a private part of Faust or aiokafka."""
