"""Splits, metrics, audits and experiments."""
