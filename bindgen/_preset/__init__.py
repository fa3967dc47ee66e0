"""Turns a TOML preset and flags into validated settings and rules."""
