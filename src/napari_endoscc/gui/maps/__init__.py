"""Score maps as layers that follow the slider."""
