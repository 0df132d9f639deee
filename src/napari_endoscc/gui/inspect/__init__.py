"""The Inspect step."""
