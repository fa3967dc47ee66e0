// Finds an operator by its name, device, engine and input type.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "ringops/operator.h"

namespace ringops {

using Parameter =
    std::variant<int64_t, double, std::string, std::vector<int64_t>, std::shared_ptr<Context>>;

/// What an operator's constructor is given. One that it does not ask for is an error.
class Parameters {
 public:
  explicit Parameters(std::map<std::string, Parameter> given) : given_(std::move(given)) {}

  /// Null if it was not given.
  const Parameter* find(const std::string& name);

  /// Throws std::invalid_argument if it has another type, or is missing and has no fallback.
  template <typename T>
  T get(const std::string& name, std::optional<T> fallback = std::nullopt) {
    const Parameter* value = find(name);
    if (!value && fallback) return *fallback;
    if (value && std::holds_alternative<T>(*value)) return std::get<T>(*value);
    if constexpr (std::is_same_v<T, double>) {
      if (value && std::holds_alternative<int64_t>(*value)) return std::get<int64_t>(*value);
    }
    refuse(name, value, Parameter(T{}));
  }

  void require_all_used(const std::string& operator_name) const;

 private:
  [[noreturn]] static void refuse(const std::string& name, const Parameter* given,
                                  const Parameter& expected);

  std::map<std::string, Parameter> given_;
  std::vector<std::string> asked_;
};

using OperatorFactory = std::function<std::shared_ptr<AnyOperator>(Parameters&)>;

/// Takes a name, a device and an engine for good, and throws if they are taken. An empty engine is
/// the default one. `factories` has one for each input type, by NumPy's name; Python's operators
/// have none.
void register_factories(const std::string& name, Device device, const std::string& engine,
                        std::map<std::string, OperatorFactory> factories);

namespace detail {

template <typename Op>
std::shared_ptr<AnyOperator> make_operator(Parameters& parameters) {
  // Through the base class, so that each Op does not instantiate a shared_ptr of its own.
  if constexpr (std::is_constructible_v<Op, Parameters&>) {
    return std::shared_ptr<AnyOperator>(static_cast<AnyOperator*>(new Op(parameters)));
  } else {
    return std::shared_ptr<AnyOperator>(static_cast<AnyOperator*>(new Op()));
  }
}

}  // namespace detail

/// Registers operators that differ in their input type. Each is constructed from `Parameters&`, if
/// it can be. To run at start-up, initialise a constant with it beside the operator:
///
///     const bool registered = register_operator<Scale<float>, Scale<double>>("Scale");
template <typename First, typename... Others>
bool register_operator(const std::string& name, const std::string& engine = "") {
  static_assert(((kOperatorDevice<Others> == kOperatorDevice<First>) && ...));

  register_factories(name, kOperatorDevice<First>, engine,
                     {{OperatorTraits<First>::input_dtype(), detail::make_operator<First>},
                      {OperatorTraits<Others>::input_dtype(), detail::make_operator<Others>}...});
  return true;
}

/// Throws std::invalid_argument for an unknown name, device, engine or parameter, and DTypeError
/// for an unknown input type. Each message lists what exists.
std::shared_ptr<AnyOperator> create_operator(const std::string& name, const std::string& dtype,
                                             std::map<std::string, Parameter> parameters = {},
                                             Device device = Device::cpu,
                                             const std::string& engine = "");

}  // namespace ringops
