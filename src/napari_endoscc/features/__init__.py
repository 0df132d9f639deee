"""Numbers that describe a patch or a frame."""
