"""Model folders: the manifest, the checksums and the stored weights."""
