"""Plans one call: of a function, a method, a constructor, an operator or an accessor."""
