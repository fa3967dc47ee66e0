"""Which declarations are bound, and what each is called in Python."""
