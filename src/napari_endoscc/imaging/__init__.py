"""Field of view, intensity, extrapolation, diffusion, speculars and quality."""
