"""The Train step, and the fitting behind it and behind live mode."""
