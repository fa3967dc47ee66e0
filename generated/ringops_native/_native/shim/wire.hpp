// The codec of each family of types. Containers are matched by shape, so that this file needs none
// of their headers.
#pragma once
#include <initializer_list>
#include <iterator>
#include <optional>
#include <tuple>
#include <vector>

#include "message.hpp"
#include "smart_pointers.hpp"

#pragma GCC visibility push(hidden)
namespace bindgen {

// Passes an element on as its container was passed: a temporary's elements may be moved.
template <class Container, class T>
decltype(auto) like(T& element) {
  if constexpr (std::is_lvalue_reference_v<Container>) {
    return element;
  } else {
    return std::move(element);
  }
}

// Assigns a field of a new object, which may be const or an array.
template <class T, class Value>
void move_into(const T& field, Value& value) {
  if constexpr (std::is_array_v<T>) {
    for (size_t place = 0; place < std::extent_v<T>; place++) move_into(field[place], value[place]);
  } else {
    const_cast<T&>(field) = std::move(value);
  }
}

template <class T, class Word>
struct Number {
  using Type = T;
  static T read(Reader& in) { return static_cast<T>(in.raw<Word>()); }
  static void write(Writer& out, T value) {
    Word word = static_cast<Word>(value);
    out.bytes(&word, sizeof word);
  }
};

template <class T>
struct Bits {
  using Type = T;
  static T read(Reader& in) { return in.raw<T>(); }
  static void write(Writer& out, const T& value) { out.bytes(std::addressof(value), sizeof(T)); }
};

template <class T>
struct Pointer {
  using Type = T;
  static T read(Reader& in) { return (T)in.word(); }
  static void write(Writer& out, T value) { out.word((uintptr_t)value); }
};

template <class T>
struct Reference {
  using Type = T&;
  static T& read(Reader& in) { return *reinterpret_cast<T*>(in.word()); }
  static void write(Writer& out, T& value) { out.word(address(value)); }
};

// An object by value. `Source` is `const T&` to copy Python's, or `T&&` to move from it.
template <class T, class Source>
struct Object {
  using Type = T;
  static T at(uintptr_t object) { return T(static_cast<Source>(*reinterpret_cast<T*>(object))); }
  static T read(Reader& in) {
    uintptr_t object = in.word();
    if constexpr (sizeof(T) <= BINDGEN_ROOM) {
      alignas(T) unsigned char bytes[sizeof(T)];
      if (object == BINDGEN_BYTES_FOLLOW)
        return at(
            address(*static_cast<unsigned char*>(memcpy(bytes, in.take(sizeof(T)), sizeof(T)))));
    }
    return at(object);
  }
  template <class V>
  static void write(Writer& out, V&& value) {
    out.word(address(*bindgen::new_object<T>(std::forward<V>(value), 0)));
  }
};

template <class T>
struct Nothing {
  using Type = T;
  static T read(Reader&) { return T(); }
  static void write(Writer&, const T&) {}
};

template <class T>
struct Text {
  using Type = T;
  static T read(Reader& in) {
    auto [data, size] = in.text();
    return T(data, size);
  }
  static void write(Writer& out, const T& value) { span(out, value.data(), value.size()); }
  static void span(Writer& out, const void* data, size_t size) {
    out.word(size);
    out.bytes(data, size);
  }
};

struct CText {
  static void write(Writer& out, const void* text) {
    out.word(text != nullptr);
    if (text) Text<std::string>::span(out, text, strlen(static_cast<const char*>(text)));
  }
};

// Converts to whichever kind of byte pointer a view class is built from.
struct AnyBytes {
  const char* data;
  template <class T,
            class = std::enable_if_t<sizeof(std::conditional_t<std::is_void_v<T>, char, T>) == 1>>
  operator T*() const {
    return (T*)data;
  }
};

template <class T>
T make_view(Reader& in) {
  auto [data, size] = in.text();
  if constexpr (std::is_constructible_v<T, const char*, size_t>) {
    return T(data, size);
  } else if constexpr (std::is_constructible_v<T, AnyBytes, size_t>) {
    return T(AnyBytes{data}, size);
  } else {
    return T{AnyBytes{data}, size};
  }
}

template <class T>
struct WideText {
  using Type = T;
  static constexpr size_t kUnit = sizeof(typename T::value_type);
  static T read(Reader& in) {
    T text(in.word() / kUnit, 0);
    memcpy(text.data(), in.take(text.size() * kUnit), text.size() * kUnit);
    return text;
  }
  static void write(Writer& out, const T& value) {
    Text<std::string>::span(out, value.data(), value.size() * kUnit);
  }
};

template <class T>
struct Path {
  using Type = T;
  static T read(Reader& in) { return T(Text<std::string>::read(in)); }
  static void write(Writer& out, const T& value) { Text<std::string>::write(out, value.native()); }
};

template <class T>
auto reserve(T& items, size_t count, int) -> decltype(items.reserve(count)) {
  items.reserve(count);
}

template <class T>
void reserve(T&, size_t, long) {}

template <class T, class Item>
auto append(T& items, Item&& item, int) -> decltype(items.push_back(std::forward<Item>(item))) {
  items.push_back(std::forward<Item>(item));
}

template <class T, class Item>
void append(T& items, Item&& item, long) {
  items.insert(items.end(), std::forward<Item>(item));
}

// vector, deque, list, and the sets.
template <class T, class Item>
struct Sequence {
  using Type = T;
  static T read(Reader& in) {
    T items;
    size_t count = in.word();
    reserve(items, count, 0);
    while (count--) bindgen::append(items, Item::read(in), 0);
    return items;
  }
  template <class V>
  static void write(Writer& out, V&& items) {
    out.word(items.size());
    for (auto&& item : items) Item::write(out, like<V>(item));
  }
};

// It has no size, and grows only after an element.
template <class T, class Item>
struct ForwardList {
  using Type = T;
  static T read(Reader& in) {
    T items;
    auto last = items.before_begin();
    for (size_t count = in.word(); count--;) last = items.insert_after(last, Item::read(in));
    return items;
  }
  template <class V>
  static void write(Writer& out, V&& items) {
    out.word(std::distance(items.begin(), items.end()));
    for (auto&& item : items) Item::write(out, like<V>(item));
  }
};

template <class T, class Key, class Item>
struct Mapping {
  using Type = T;
  static T read(Reader& in) {
    T items;
    size_t count = in.word();
    reserve(items, count, 0);
    while (count--) {
      auto key = Key::read(in);
      items.emplace_hint(items.end(), std::move(key), Item::read(in));
    }
    return items;
  }
  template <class V>
  static void write(Writer& out, V&& items) {
    out.word(items.size());
    for (auto&& [key, item] : items) {
      Key::write(out, key);
      Item::write(out, like<V>(item));
    }
  }
};

// A function object with state is of no use without the container that has it.
template <class Function>
constexpr bool kStateless = std::is_empty_v<Function> && std::is_default_constructible_v<Function>;

// The hash that an unordered container gives a key, if that agrees with `==`.
template <class Container, class T>
size_t hash_as_key(const T& key) {
  if constexpr (!std::is_void_v<Container>) {
    using Equal = typename Container::key_equal;
    constexpr bool is_usual =
        std::is_same_v<Equal, std::equal_to<T>> || std::is_same_v<Equal, std::equal_to<>>;
    if constexpr (is_usual && kStateless<typename Container::hasher>)
      return typename Container::hasher()(key);
  }
  return hash(key);
}

template <class Container, class T>
bool precedes(const T& first, const T& second) {
  if constexpr (std::is_void_v<Container>) {
    return first < second;
  } else if constexpr (kStateless<typename Container::key_compare>) {
    return typename Container::key_compare()(first, second);
  } else {
    return false;
  }
}

// The items of a vector<bool>, which has no array of them.
class Bools {
 public:
  using value_type = bool;
  explicit Bools(const std::vector<bool>& bits) : bytes_(bits.begin(), bits.end()) {}
  const bool* data() const { return reinterpret_cast<const bool*>(bytes_.data()); }
  size_t size() const { return bytes_.size(); }

 private:
  struct Byte {
    Byte(bool given) : value(given) {}
    bool value;
  };
  std::vector<Byte> bytes_;
};

// No constructor takes a length at run time, but the compiler fixes the layout.
template <class Vector>
auto listed(const Vector& items) {
  std::initializer_list<typename Vector::value_type> list;
  const struct {
    const typename Vector::value_type* data;
    size_t size;
  } parts{items.data(), items.size()};
  static_assert(sizeof list == sizeof parts);
  memcpy(static_cast<void*>(&list), &parts, sizeof list);
  return list;
}

template <class T>
struct Span {
  using Type = T;
  static T read(Reader& in) {
    auto data = reinterpret_cast<typename T::pointer>(in.word());
    size_t count = in.word();
    return T(data, count < T::extent ? count : T::extent);
  }
  static void write(Writer& out, const T& items) {
    out.word(reinterpret_cast<uintptr_t>(items.data()));
    out.word(items.size());
  }
};

template <class T, class Item>
struct Array : Sequence<T, Item> {
  static T read(Reader& in) {
    in.word();
    if constexpr (std::is_default_constructible_v<T> && std::is_move_assignable_v<T>) {
      T items;
      for (auto& item : items) item = Item::read(in);
      return items;
    } else {
      return each(in, std::make_index_sequence<std::tuple_size<T>::value>());
    }
  }
  template <size_t... Place>
  static T each(Reader& in, std::index_sequence<Place...>) {
    return T{{((void)Place, Item::read(in))...}};
  }
};

template <class T, class... Items>
struct Tuple {
  using Type = T;
  // Braces fix the order of the reads.
  static T read([[maybe_unused]] Reader& in) { return T{Items::read(in)...}; }
  template <class V>
  static void write(Writer& out, V&& items) {
    // An item that is a reference stays an lvalue.
    std::apply(
        [&](auto&&... item) { (Items::write(out, std::forward<decltype(item)>(item)), ...); },
        std::forward<V>(items));
  }
};

// Also a pointer to a const string or container, which may be null.
template <class T, class Item>
struct Optional {
  using Type = T;
  static T read(Reader& in) { return in.word() ? T(std::in_place, Item::read(in)) : T(); }
  template <class V>
  static void write(Writer& out, V&& value) {
    out.word(bool(value));
    if constexpr (std::is_pointer_v<std::decay_t<V>>) {
      if (value) Item::write(out, *value);
    } else {
      if (value) Item::write(out, like<V>(*value));
    }
  }
};

// A smart pointer to something that Python copies.
template <class T, class Item>
struct Boxed {
  using Type = T;
  static T read(Reader& in) { return in.word() ? T(new typename Item::Type(Item::read(in))) : T(); }
  static void write(Writer& out, const T& value) { Optional<T, Item>::write(out, value.get()); }
};

template <class T>
const T* pointer_to(const std::optional<T>& value) {
  return value ? &*value : nullptr;
}

template <class T, class... Items>
struct Variant {
  using Type = T;
  template <size_t Place>
  using Item = std::tuple_element_t<Place, std::tuple<Items...>>;

  static T read(Reader& in) { return read_from<0>(in, in.word()); }
  template <size_t Place>
  static T read_from(Reader& in, size_t place) {
    if constexpr (Place + 1 < sizeof...(Items)) {
      if (place != Place) return read_from<Place + 1>(in, place);
    }
    return T(std::in_place_index<Place>, Item<Place>::read(in));
  }
  template <size_t Place = 0, class V>
  static void write(Writer& out, V&& value) {
    if constexpr (Place + 1 < sizeof...(Items)) {
      if (value.index() != Place) return write<Place + 1>(out, std::forward<V>(value));
    }
    using std::get;
    out.word(Place);
    Item<Place>::write(out, like<V>(get<Place>(value)));
  }
};

template <class T, class Part>
struct Complex {
  using Type = T;
  static T read(Reader& in) { return T{Part::read(in), Part::read(in)}; }
  static void write(Writer& out, const T& value) {
    Part::write(out, value.real());
    Part::write(out, value.imag());
  }
};

template <class T, class Count>
struct Duration {
  using Type = T;
  static T read(Reader& in) { return T(Count::read(in)); }
  static void write(Writer& out, const T& value) { Count::write(out, value.count()); }
};

template <class T, class Since>
struct TimePoint {
  using Type = T;
  static T read(Reader& in) { return T(Since::read(in)); }
  static void write(Writer& out, const T& value) { Since::write(out, value.time_since_epoch()); }
};

template <class Error>
auto message_of(const Error& error, int, int) -> decltype(std::string(error.message())) {
  return std::string(error.message());
}

template <class Error>
auto message_of(const Error& error, int, long) -> decltype(std::string(error.what())) {
  return std::string(error.what());
}

template <class Error>
std::string message_of(const Error&, long, long) {
  return {};
}

// An error is followed by its own text. `Item` or `Error` is void if Python has no such value.
template <class T, class Item, class Error>
struct Expected {
  using Type = T;
  static T read(Reader& in) {
    if ([[maybe_unused]] bool has_failed = !in.word(); has_failed) {
      if constexpr (!std::is_void_v<Error>) return T(typename T::unexpected_type(Error::read(in)));
    }
    if constexpr (std::is_void_v<Item>) {
      return T();
    } else {
      return T(std::in_place, Item::read(in));
    }
  }
  template <class V>
  static void write(Writer& out, V&& value) {
    out.word(value.has_value());
    if (!value.has_value()) {
      std::string text = bindgen::message_of(value.error(), 0, 0);
      if constexpr (!std::is_void_v<Error>) Error::write(out, like<V>(value.error()));
      Text<std::string>::write(out, text);
    } else if constexpr (!std::is_void_v<Item>) {
      Item::write(out, like<V>(*value));
    }
  }
};

// A value that the call may change. It is packed again when the full expression ends.
template <class Codec, class Reply, bool kLasting = false>
class InOut {
 public:
  using T = typename Codec::Type;

  explicit InOut(uintptr_t cell, uintptr_t arena = 0) : cell_(reinterpret_cast<uintptr_t*>(cell)) {
    if (!cell_) return;
    own_.emplace(cell_[0] ? unpack<Codec>(cell_[0], arena ? arena : address(temporaries_))
                          : empty());
    value_ = arena ? &Arena::keep(arena, std::move(*own_)) : &*own_;
  }

  ~InOut() noexcept(false) {
    if (!cell_) return;
    // The object that refers to an arena's value must find it intact.
    cell_[1] = pack<Reply>(static_cast<std::conditional_t<kLasting, T&, T&&>>(*value_));
  }

  T* get() { return value_; }

 private:
  static T empty() {
    if constexpr (std::is_default_constructible_v<T>) return T();
    throw std::invalid_argument("this Ref needs a value to start from");
  }

  uintptr_t* cell_;
  Arena temporaries_{true};
  std::optional<T> own_;
  T* value_ = nullptr;
};

}  // namespace bindgen
#pragma GCC visibility pop
