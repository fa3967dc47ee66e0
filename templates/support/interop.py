"""Tools for the places where C shows through.

- `Ref(value)` passes a value by address; `.value` holds what the call left there.
- `cast(target, value)` reinterprets a value as a C type, named by a string, or as a bound class.
- `close(obj)` does what leaving `with obj:` does.
- `ffi` acts as cffi's `FFI`, for the pointers that functions return.
- `StatusError` is raised under a `raises` rule, and `ConstError` on changing a const object.
"""

from ._loader import runtime as _runtime

__all__ = ["ConstError", "Ref", "StatusError", "cast", "close", "ffi"]

ConstError = _runtime.ConstError
Ref = _runtime.Ref
StatusError = _runtime.StatusError
cast = _runtime.cast
close = _runtime.close
ffi = _runtime.interop_ffi
