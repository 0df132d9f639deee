"""Checks for the mistakes that make a result look better than it is."""
