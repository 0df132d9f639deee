"""Seeded generators of synthetic recordings."""
