"""Compiles a package's sources, and puts the package in its place."""
