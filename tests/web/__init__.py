"""Sweeps over pages and REST routes alike."""
