"""Decides names, ownership and overload order, and writes the report."""
