# The wrappers are an inner part of the package. `_bindings.pyi` has their types.
