"""Reads headers, through libclang, into the model."""
