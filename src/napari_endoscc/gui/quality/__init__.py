"""The Quality step: preparation as layers, quality plots and exclusion."""
