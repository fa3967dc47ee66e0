"""A codec for each form of value. `_native/capi/codecs/` has the same in C."""
