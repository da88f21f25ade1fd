"""Every use of a private part of Faust or aiokafka. Only `apply.apply_patches` changes either."""
