/* What the checks in `checks.h` are written with. It includes nothing, as `words.h` explains. */
#pragma once
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

#define BINDGEN_DIFFERS "the bindings were generated with another value or type"

#ifndef __cplusplus
#define BINDGEN_CHECK(...) __extension__ _Static_assert(__VA_ARGS__, BINDGEN_DIFFERS)
#define BINDGEN_IF_CONSTANT(...) (__builtin_constant_p((__VA_ARGS__)) ? (__VA_ARGS__) : 1)
/* Only an initialiser reads a `const` variable. It cannot divide by zero. */
#define BINDGEN_CHECK_VALUE(...)                                            \
  BINDGEN_CHECK(BINDGEN_IF_CONSTANT(__VA_ARGS__));                          \
  __attribute__((unused)) static const char BINDGEN_NUMBERED(__COUNTER__) = \
      1 / BINDGEN_IF_CONSTANT(__VA_ARGS__)
#define BINDGEN_NUMBERED(number) BINDGEN_JOINED(number)
#define BINDGEN_JOINED(number) bindgen_generated_value_##number
#define BINDGEN_SAME_TYPE(...) __builtin_types_compatible_p(__VA_ARGS__)
#else
#define BINDGEN_CHECK(...) static_assert(!!(__VA_ARGS__), BINDGEN_DIFFERS)
/* A `const double` is no constant expression, but the compiler folds it all the same. */
#define BINDGEN_CHECK_VALUE(...) \
  BINDGEN_CHECK(!__builtin_constant_p((__VA_ARGS__) ? bindgen::unknown : 0))
#define BINDGEN_SAME_TYPE(...) bindgen::is_same_value<__VA_ARGS__>

namespace bindgen {

extern volatile int unknown;

template <class bindgen_A, class bindgen_B>
constexpr bool is_same_value = std::is_same_v<const std::remove_reference_t<bindgen_A>,
                                              const std::remove_reference_t<bindgen_B> >;

/* Takes the address of whichever overload has this very type. */
template <class bindgen_Type, class bindgen_Owner = void>
struct Declared {
  static char as(bindgen_Type bindgen_Owner::*);
  template <class bindgen_Base>
  static char as(bindgen_Type bindgen_Base::*);
};

template <class bindgen_Type>
struct Declared<bindgen_Type, void> {
  static char as(bindgen_Type*);
};

/* An argument for this type of parameter. A number passed by value converts to no other. */
template <class bindgen_Type, class bindgen_Bare = std::decay_t<bindgen_Type>,
          bool = std::is_arithmetic_v<bindgen_Bare> &&
                 std::is_convertible_v<bindgen_Bare, bindgen_Type> >
struct Exactly {
  static bindgen_Type&& argument();
};

template <class bindgen_Type, class bindgen_Bare>
struct Exactly<bindgen_Type, bindgen_Bare, true> {
  static Exactly argument();
  template <class bindgen_To,
            class = std::enable_if_t<std::is_same_v<const bindgen_To, const bindgen_Bare> > >
  operator bindgen_To() const;
};

}  // namespace bindgen
#endif
