// Wording shared by error messages.
#pragma once

#include <cstdint>
#include <sstream>
#include <stdexcept>
#include <string>
#include <vector>

namespace ringops {

template <typename... Parts>
[[gnu::cold, gnu::noinline]] std::string text(const Parts&... parts) {
  std::ostringstream stream;
  (stream << ... << parts);
  return stream.str();
}

template <typename Error = std::invalid_argument, typename... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void reject(const Parts&... parts) {
  throw Error(text(parts...));
}

template <typename Range>
std::string join(const Range& items) {
  std::string joined;
  for (const auto& item : items) joined += text(joined.empty() ? "" : ", ", item);
  return joined;
}

/// "rank 2", or "ranks 0, 3". A long list is cut, so that it leaves room for the rest of a message.
inline std::string describe_ranks(const std::vector<int>& ranks) {
  constexpr size_t kListed = 32;
  if (ranks.size() > kListed) {
    return text(describe_ranks({ranks.begin(), ranks.begin() + kListed}), " and ",
                ranks.size() - kListed, " more");
  }
  return (ranks.size() == 1 ? "rank " : "ranks ") + join(ranks);
}

/// The enumerator whose value is the position of `name` in `names`.
template <typename Enum, typename Names>
Enum enumerator_named(const char* what, const std::string& name, const Names& names) {
  int position = 0;
  for (const char* candidate : names) {
    if (name == candidate) return static_cast<Enum>(position);
    ++position;
  }
  reject("unknown ", what, " '", name, "'; expected one of ", join(names));
}

}  // namespace ringops
