// The codecs of smart pointers to objects.
#pragma once
#include "message.hpp"

#pragma GCC visibility push(hidden)
namespace bindgen {

// Also writes a weak_ptr, and a unique_ptr that has a deleter of its own.
template <class T>
struct Shared {
  using Type = std::shared_ptr<T>;
  static Type read(Reader& in) {
    T* object = reinterpret_cast<T*>(in.word());
    uintptr_t owner = in.word(), token = in.word();
    if (!object) return nullptr;
    return Type(owner ? owner_at(owner) : claim(token), object);
  }
  static void write(Writer& out, const Type& value) {
    out.word(reinterpret_cast<uintptr_t>(value.get()));
    out.word(value ? new_owner(value) : 0);
  }
  static void write(Writer& out, const std::weak_ptr<T>& value) { write(out, value.lock()); }
  template <class D>
  static void write(Writer& out, std::unique_ptr<T, D>&& value) {
    write(out, Type(std::move(value)));
  }
};

template <class T>
struct Unique {
  using Type = std::unique_ptr<T>;
  static Type read(Reader& in) {
    T* object = reinterpret_cast<T*>(in.word());
    if (uintptr_t token = in.word()) hooks.claim(token);
    return Type(object);
  }
  static void write(Writer& out, Type&& value) {
    out.word(reinterpret_cast<uintptr_t>(value.release()));
  }
};

// A unique_ptr that stays where it is.
struct Lent {
  template <class V>
  static void write(Writer& out, const V& value) {
    out.word(reinterpret_cast<uintptr_t>(value.get()));
  }
};

}  // namespace bindgen
#pragma GCC visibility pop
