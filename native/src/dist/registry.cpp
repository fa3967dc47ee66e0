#include "ringops/registry.h"

#include <algorithm>
#include <mutex>

#include "core/text.h"
#include "dist/builtin.h"
#include "dist/devices.h"
#include "ringops/errors.h"

namespace ringops {
namespace {

using ByType = std::map<std::string, OperatorFactory>;
using ByEngine = std::map<std::string, ByType>;
using ByDevice = std::map<std::string, ByEngine>;

struct Registry {
  std::mutex mutex;
  std::map<std::string, ByDevice> by_name;
};

Registry& registry() {
  static Registry instance;
  return instance;
}

std::string plain(const std::string& engine) { return engine == "default" ? "" : engine; }

std::string quoted(const std::string& key) { return key.empty() ? "'default'" : "'" + key + "'"; }

template <typename Error = std::invalid_argument, typename Table>
const auto& look_up(const Table& table, const std::string& key, const std::string& missing) {
  if (const auto found = table.find(key); found != table.end()) return found->second;
  std::vector<std::string> keys;
  for (const auto& entry : table) keys.push_back(quoted(entry.first));
  reject<Error>(missing, " ", quoted(key), "; expected one of ", join(keys));
}

OperatorFactory find_factory(const std::string& name, const std::string& dtype, Device device,
                             const std::string& engine) {
  const std::lock_guard lock(registry().mutex);
  const ByDevice& devices = look_up(registry().by_name, name, "there is no operator");
  const ByEngine& engines = look_up(devices, name_of(device), name + " has no device");
  const ByType& types = look_up(engines, plain(engine), name + " has no engine");
  if (types.empty()) reject(name, " is written in Python, and only Python can create it");
  return look_up<DTypeError>(types, dtype, name + " has no dtype");
}

const char* kind_of(const Parameter& value) {
  constexpr const char* kKinds[] = {"an integer", "a number", "a string", "a list", "a group"};
  return kKinds[value.index()];
}

}  // namespace

const Parameter* Parameters::find(const std::string& name) {
  asked_.push_back(name);
  const auto found = given_.find(name);
  return found == given_.end() ? nullptr : &found->second;
}

void Parameters::refuse(const std::string& name, const Parameter* given,
                        const Parameter& expected) {
  reject("the parameter '", name, "' is ", given ? kind_of(*given) : "missing", "; expected ",
         kind_of(expected));
}

void Parameters::require_all_used(const std::string& operator_name) const {
  for (const auto& entry : given_) {
    if (std::find(asked_.begin(), asked_.end(), entry.first) == asked_.end()) {
      reject(operator_name, " has no parameter '", entry.first, "'; it takes ",
             asked_.empty() ? "none" : join(asked_));
    }
  }
}

void register_factories(const std::string& name, Device device, const std::string& engine,
                        ByType factories) {
  if (name.empty()) reject("an operator needs a name");
  const std::lock_guard lock(registry().mutex);
  if (!registry()
           .by_name[name][name_of(device)]
           .emplace(plain(engine), std::move(factories))
           .second) {
    reject(name, " is already registered for '", name_of(device), "' and ", quoted(engine),
           " engine");
  }
}

std::shared_ptr<AnyOperator> create_operator(const std::string& name, const std::string& dtype,
                                             std::map<std::string, Parameter> given, Device device,
                                             const std::string& engine) {
  if (!(abs_registered && arithmetic_registered && collectives_registered && reduce_registered)) {
    reject<std::logic_error>("operators cannot be created before the program has started up");
  }
  Parameters parameters(std::move(given));
  std::shared_ptr<AnyOperator> made = find_factory(name, dtype, device, engine)(parameters);
  parameters.require_all_used(name);
  return made;
}

}  // namespace ringops
