// What every C++ shim offers the run-time support. Only the first of its units defines it.
#pragma once
#include "core.hpp"

#ifndef BINDGEN_FURTHER_UNIT
BINDGEN_API const bindgen_cpp_table* bindgen_cpp_functions(void) {
  using namespace bindgen;
  static const bindgen_cpp_table table = {
      [](const bindgen_hooks* given) { hooks = *given; },
      [](uintptr_t owner) { delete &owner_at(owner); },
      [](uintptr_t owner) -> uintptr_t {
        return owner_at(owner).use_count() == 1 && deleter_of(owner_at(owner));
      },
      [](uintptr_t owner) {
        deleter_of(owner_at(owner))->destroy = nullptr;
        delete &owner_at(owner);
      },
      [](uintptr_t) { return address(*new Arena); },
      [](uintptr_t arena) { delete reinterpret_cast<Arena*>(arena); },
  };
  return &table;
}
#endif
