// What every C++ shim offers the run-time support. Only the first of its units defines it.
#pragma once
#include "bindgen_core.hpp"

#ifndef BINDGEN_FURTHER_UNIT
BINDGEN_API void bindgen_connect(uintptr_t report, uintptr_t claim, uintptr_t release,
                                 uintptr_t invoke) {
  using bindgen::hooks;
  hooks = {decltype(hooks.report)(report), decltype(hooks.claim)(claim),
           decltype(hooks.release)(release), decltype(hooks.invoke)(invoke)};
}

BINDGEN_API void bindgen_release_shared(uintptr_t owner) { delete &bindgen::owner_at(owner); }

BINDGEN_API int bindgen_is_sole_owner(uintptr_t owner) {
  bindgen::Owner& shared = bindgen::owner_at(owner);
  return shared.use_count() == 1 && bindgen::deleter_of(shared);
}

// Releases the share, but leaves the object alive.
BINDGEN_API void bindgen_disown_shared(uintptr_t owner) {
  bindgen::deleter_of(bindgen::owner_at(owner))->destroy = nullptr;
  bindgen_release_shared(owner);
}

BINDGEN_API uintptr_t bindgen_new_arena(void) { return bindgen::address(*new bindgen::Arena); }

BINDGEN_API void bindgen_delete_arena(uintptr_t arena) {
  delete reinterpret_cast<bindgen::Arena*>(arena);
}
#endif
