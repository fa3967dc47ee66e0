"""Puts the planned calls, classes and values together as a package."""
