"""Frozen descriptions of declarations and types. Nothing here knows of libclang or Python."""
