"""Wrappers of native objects, and when each object is destroyed."""
