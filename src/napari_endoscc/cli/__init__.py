"""The endoscc command."""
