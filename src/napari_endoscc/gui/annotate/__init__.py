"""The Annotate step: labelling patches, frames, ranges and recordings."""
