"""The study file, and the other sources of labelled examples."""
