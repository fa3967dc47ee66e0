"""The stage that says what each function does with its parameters and its result."""
