// The codecs of arrays. A `Getter` describes an object's memory and a `Maker` builds an object over
// Python's. The generator writes both from an `array` rule.
#pragma once
#include "message.hpp"

#pragma GCC visibility push(hidden)
namespace bindgen {

// `more` is one number, or a range of them.
template <class T>
void add_axes(int64_t* axes, int64_t& count, const T& more) {
  if constexpr (std::is_convertible_v<T, int64_t>) {
    if (count == BINDGEN_MAX_AXES) throw std::length_error("this array has too many axes");
    axes[count++] = more;
  } else {
    for (auto&& each : more) bindgen::add_axes(axes, count, each);
  }
}

// The getter of a vector, a std::array or a span.
template <class T>
struct Contiguous {
  using Self = T;
  static void describe(Self* self, bindgen_layout& layout) {
    layout.data = reinterpret_cast<uintptr_t>(self->data());
    layout.ndim = 1, layout.element = layout.stride_count = 0;
    layout.item_size = sizeof *self->data(), layout.shape[0] = self->size();
    bindgen_finish_layout(&layout, 1);
  }
};

template <class Getter>
bindgen_layout layout_of(const typename Getter::Self& object) {
  bindgen_layout layout;
  Getter::describe(const_cast<typename Getter::Self*>(std::addressof(object)), layout);
  return layout;
}

inline size_t dense_size(const bindgen_layout& layout) {
  size_t size = layout.element < 0 ? 0 : layout.item_size;
  for (int64_t axis = 0; axis < layout.ndim; axis++) size *= layout.shape[axis];
  return size;
}

// Both have the same shape. Neither pointer need be aligned.
inline void copy_elements(const bindgen_layout& to, char* target, const bindgen_layout& from,
                          const char* source, int64_t axis = 0) {
  if (axis == to.ndim) return (void)memcpy(target, source, to.item_size);
  int64_t count = to.shape[axis], step = to.strides[axis], other = from.strides[axis];
  bool is_last = axis + 1 == to.ndim;
  if (is_last && step == to.item_size && other == step)
    return (void)memcpy(target, source, count * step);
  for (int64_t place = 0; place < count; place++, target += step, source += other) {
    if (is_last && to.item_size == 8) {
      memcpy(target, source, 8);
    } else {
      copy_elements(to, target, from, source, axis + 1);
    }
  }
}

inline void write_layout(Writer& out, const bindgen_layout& layout) {
  out.bytes(&layout, BINDGEN_LAYOUT_HEAD);
  out.bytes(layout.shape, layout.ndim * sizeof(int64_t));
  out.bytes(layout.strides, layout.ndim * sizeof(int64_t));
}

// The elements follow the layout, in row-major order.
inline void write_elements(Writer& out, const bindgen_layout& layout) {
  bindgen_layout dense;
  memcpy(&dense, &layout, BINDGEN_LAYOUT_HEAD);
  memcpy(dense.shape, layout.shape, layout.ndim * sizeof(int64_t));
  dense.flags = BINDGEN_ELEMENTS_FOLLOW;
  bindgen_fill_strides(&dense, 1);
  write_layout(out, dense);
  if (size_t size = dense_size(dense))
    copy_elements(dense, out.extend(size), layout, reinterpret_cast<const char*>(layout.data));
}

template <class Getter>
struct ArrayView {
  static void write(Writer& out, const typename Getter::Self& object) {
    write_layout(out, layout_of<Getter>(object));
  }
};

template <class Getter>
struct ArrayCopy {
  static void write(Writer& out, const typename Getter::Self& object) {
    write_elements(out, layout_of<Getter>(object));
  }
};

// Python gets the object too, since the elements may be its own.
template <class Getter>
struct BoxedArray {
  using Self = typename Getter::Self;
  static void write(Writer& out, std::shared_ptr<const Self> object) {
    bindgen_layout layout = layout_of<Getter>(*object);
    layout.owner = new_owner(std::move(object));
    write_layout(out, layout);
  }
  static void write(Writer& out, uintptr_t made) {
    write(out, std::shared_ptr<const Self>(reinterpret_cast<Self*>(made)));
  }
};

// An object that owns its elements. Moving one that has them in its own bytes would copy them.
template <class Getter>
struct ArrayValue {
  using Self = typename Getter::Self;
  template <class V>
  static void write(Writer& out, V&& object) {
    if constexpr (std::is_trivially_destructible_v<Self> && sizeof(Self) <= BINDGEN_ROOM) {
      ArrayCopy<Getter>::write(out, object);
    } else {
      BoxedArray<Getter>::write(out, std::make_shared<const Self>(std::forward<V>(object)));
    }
  }
};

// The extents or the strides of an array, as `make` sees them.
struct Axes {
  using value_type = int64_t;
  const int64_t* items;
  size_t count;

  const int64_t* data() const { return items; }
  size_t size() const { return count; }
  const int64_t* begin() const { return items; }
  const int64_t* end() const { return items + count; }
  int64_t operator[](size_t axis) const {
    if (axis >= count) throw ArgumentError("this array has too few axes");
    return items[axis];
  }
};

// An array from Python, or a copy of one.
struct GivenArray {
  bindgen_layout layout;
  // The strides in elements.
  int64_t steps[BINDGEN_MAX_AXES];
  Owner owner;
  uintptr_t arena;

  explicit GivenArray(Reader& in) : arena(in.arena) {
    memcpy(&layout, in.take(BINDGEN_LAYOUT_HEAD), BINDGEN_LAYOUT_HEAD);
    for (int64_t axis = 0; axis < layout.ndim; axis++) layout.shape[axis] = in.word();
    for (int64_t axis = 0; axis < layout.ndim; axis++) layout.strides[axis] = in.word();
    if (layout.owner) owner = claim(layout.owner);
    settle();
  }

  GivenArray(const GivenArray& source, bool is_row_major)
      : layout(source.layout), arena(source.arena) {
    constexpr std::align_val_t kAlignment{64};
    size_t size = dense_size(layout);
    char* memory = static_cast<char*>(::operator new(size, kAlignment));
    owner = Owner(memory, [](char* held) { ::operator delete(held, kAlignment); });
    layout.data = reinterpret_cast<uintptr_t>(memory);
    bindgen_fill_strides(&layout, is_row_major);
    if (size) copy_elements(layout, memory, source.layout, (const char*)source.layout.data);
    settle();
  }

  bool matters(int64_t axis) const { return layout.shape[axis] > 1 && dense_size(layout); }

  bool is_row_major() const {
    int64_t step = layout.item_size;
    for (int64_t axis = layout.ndim; axis--; step *= layout.shape[axis])
      if (matters(axis) && layout.strides[axis] != step) return false;
    return true;
  }

  // Libraries take a stride of zero for their default, and few allow a negative one.
  bool has_plain_strides() const {
    for (int64_t axis = 0; axis < layout.ndim; axis++)
      if (steps[axis] < 1 || layout.strides[axis] % layout.item_size) return false;
    return true;
  }

  // Whether an object with this layout has either a copy, or the same element at each index.
  bool agrees_with(const bindgen_layout& made) const {
    if (made.data != layout.data) return true;
    // An object may add or drop axes of one element.
    int64_t theirs = 0;
    for (int64_t axis = 0; axis < layout.ndim; axis++) {
      if (!matters(axis)) continue;
      while (theirs < made.ndim && made.shape[theirs] == 1) theirs++;
      if (theirs == made.ndim || made.shape[theirs] != layout.shape[axis]) return false;
      if (made.strides[theirs++] != layout.strides[axis]) return false;
    }
    return dense_size(made) == dense_size(layout);
  }

 private:
  // NumPy leaves any number in the stride of an axis that has no second element.
  void settle() {
    int64_t outer = layout.item_size;
    for (int64_t axis = layout.ndim; axis--;) {
      if (!matters(axis)) layout.strides[axis] = outer;
      if (layout.strides[axis] * layout.shape[axis] > outer)
        outer = layout.strides[axis] * layout.shape[axis];
      steps[axis] = layout.strides[axis] / layout.item_size;
    }
  }
};

// Gives Python's array what a call wrote to the dense copy that stood for it.
class WriteBack {
 public:
  void watch(const GivenArray& given, const GivenArray& copy) {
    if (!(given.layout.flags & BINDGEN_READ_ONLY_ARRAY))
      arrays_.reset(new Arrays{given, copy, GivenArray(copy, true)});
  }

  ~WriteBack() {
    if (!arrays_) return;
    const bindgen_layout &given = arrays_->given.layout, &copy = arrays_->copy.layout;
    if (memcmp((char*)copy.data, (char*)arrays_->earlier.layout.data, dense_size(copy)))
      copy_elements(given, (char*)given.data, copy, (const char*)copy.data);
  }

 private:
  struct Arrays {
    GivenArray given, copy, earlier;
  };
  std::unique_ptr<Arrays> arrays_;
};

// For a class that shares its array. The default argument lasts until the call has returned.
template <class Codec, class Word>
decltype(auto) unpack_shared(Word message, WriteBack&& back = {}) {
  Reader reader{(const char*)message};
  return Codec::read(reader, &back);
}

// What a class does with the memory that it is made over.
enum Taking {
  kCopies,
  kReads,
  kWrites,
  // It may do any of those, and outlives the call.
  kShares,
};

// `Getter` is void if the rule describes nothing.
template <class Maker, class Getter, Taking kTaking>
struct ArrayArgument {
  using Type = typename Maker::Self;

  static Type read(Reader& in, WriteBack* back = nullptr) {
    GivenArray given(in);
    bool is_usable = Maker::kTakesStrides ? given.has_plain_strides() : given.is_row_major();
    if constexpr (kTaking == kCopies) {
      // With `owner` it may share the memory, and so write to it.
      is_usable &= !Maker::kTakesOwner || !(given.layout.flags & BINDGEN_READ_ONLY_ARRAY);
      return is_usable ? owning(given, false, back) : of_copy(given, back);
    } else {
      is_usable &= kTaking != kShares || !(given.layout.flags & BINDGEN_READ_ONLY_ARRAY);
      return viewing(given, is_usable);
    }
  }

 private:
  static Type of_copy(const GivenArray& given, WriteBack* back) {
    GivenArray copy(given, true);
    if (back) back->watch(given, copy);
    return owning(copy, true, nullptr);
  }

  static Type owning(const GivenArray& given, bool is_copy, WriteBack* back) {
    Type made = Maker::make(given);
    if constexpr (!std::is_void_v<Getter> && !std::is_trivially_destructible_v<Type>) {
      bindgen_layout layout = layout_of<Getter>(made);
      bool is_view = layout.data == given.layout.data;
      if (is_view && !Maker::kTakesOwner && dense_size(given.layout))
        throw std::logic_error("the `make` of this class must copy the array, or keep `owner`");
      if constexpr (Maker::kTakesOwner && std::is_move_assignable_v<Type>) {
        if (!given.agrees_with(layout) && !is_copy) made = of_copy(given, back);
      }
      if (!given.agrees_with(layout_of<Getter>(made)))
        throw ArgumentError("no layout of this array fits the class");
    }
    return made;
  }

  static Type viewing(const GivenArray& given, bool is_usable) {
    std::unique_ptr<GivenArray> copy;
    bool is_row_major = true;
    for (int attempt = !is_usable; attempt < 3; attempt++) {
      if (attempt && kTaking == kWrites) break;
      if (attempt) copy = std::make_unique<GivenArray>(given, is_row_major == (attempt == 1));
      const GivenArray& source = attempt ? *copy : given;
      if (attempt) Arena::keep(given.arena, source.owner);
      if constexpr (std::is_void_v<Getter>) {
        return Maker::make(source);
      } else {
        Type made = Maker::make(source);
        bindgen_layout layout = layout_of<Getter>(made);
        if (source.agrees_with(layout)) {
          // A view may point into itself, which a move would undo.
          if constexpr (kTaking == kShares && std::is_move_constructible_v<Type>) {
            return made;
          } else {
            return Maker::make(source);
          }
        }
        if (attempt || layout.ndim < 2) continue;
        // The next attempt is in the order that the object's strides suggest, or else in the other.
        int64_t first = layout.strides[0], last = layout.strides[layout.ndim - 1];
        is_row_major = first == last ? !given.is_row_major() : first > last;
      }
    }
    throw ArgumentError(
        kTaking != kWrites ? "no layout of this array fits the view"
        : is_row_major ? "the call writes to this array in place, so it must be contiguous"
                       : "the call writes to this array in place, so it must be column-major: make "
                         "it with order='F', or with numpy.asfortranarray");
  }
};

// A callback's view that it may write to. It gets a copy, which is copied back.
template <class Getter>
struct UpdatedArray {
  static void write(Writer& out, const typename Getter::Self& view) {
    out.word(1);
    ArrayCopy<Getter>::write(out, view);
  }
};

template <class Getter, class T>
void update(Reader& in, T& view, UpdatedArray<Getter>*) {
  GivenArray given(in);
  bindgen_layout layout = layout_of<Getter>(view);
  if (memcmp(layout.shape, given.layout.shape, layout.ndim * sizeof(int64_t)))
    throw ArgumentError("the callback changed the shape of its array");
  if (dense_size(layout))
    copy_elements(layout, (char*)layout.data, given.layout, (const char*)given.layout.data);
}

}  // namespace bindgen
#pragma GCC visibility pop
