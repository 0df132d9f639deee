"""Recordings as lazy frame sequences, one file per format."""
