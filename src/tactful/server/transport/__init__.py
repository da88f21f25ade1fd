"""The server's address, its connections and the bytes on them, each within its limits."""
