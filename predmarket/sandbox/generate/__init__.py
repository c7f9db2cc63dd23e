"""Invents the catalogue, its past prices and its moves."""
