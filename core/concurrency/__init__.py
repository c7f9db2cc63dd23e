"""Sharing work between threads: caches, reads and batches."""
