#include "dist/agreement.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <vector>

#include "core/text.h"
#include "ringops/collectives.h"
#include "ringops/dtype.h"
#include "ringops/errors.h"

namespace ringops {
namespace {

constexpr char kRefusal = '!';

std::vector<std::string> gather_texts(Context& context, const std::string& text) {
  constexpr int64_t kLongest = 160;
  using Text = std::array<char, kLongest>;
  Text own{};
  text.copy(own.data(), kLongest);
  std::vector<Text> all(context.size());
  const int64_t own_shape[] = {kLongest}, shape[] = {context.size(), kLongest};
  DLTensor gathered = tensor_view(reinterpret_cast<uint8_t*>(all.data()), shape);
  allgather(context, tensor_view(reinterpret_cast<uint8_t*>(own.data()), own_shape), gathered);
  std::vector<std::string> texts;
  for (const Text& each : all) texts.emplace_back(each.data(), strnlen(each.data(), kLongest));
  return texts;
}

bool is_refusal(const std::string& text) { return text[0] == kRefusal; }

template <typename Error>
[[noreturn]] void fail(Context& context, const std::string& message,
                       const std::vector<int>& ranks) {
  context.abandon(message);
  throw Error(message, ranks);
}

}  // namespace

void require_agreement(Context& context, const std::string& call) {
  const std::vector<std::string> all = gather_texts(context, call);
  std::vector<int> refusing, others;
  for (int rank = 0; rank < context.size(); ++rank) {
    if (is_refusal(all[rank])) refusing.push_back(rank);
    if (all[rank] != all[0]) others.push_back(rank);
  }
  if (!refusing.empty())
    fail<PeerLostError>(context,
                        text(describe_ranks(refusing), " gave up: ", all[refusing[0]].substr(1)),
                        refusing);
  if (!others.empty())
    fail<MismatchError>(
        context, text("rank 0 asked to ", all[0], ", but rank ", others[0], " to ", all[others[0]]),
        others);
}

void announce_refusal(Context& context, const std::string& reason) {
  const std::vector<std::string> all = gather_texts(context, kRefusal + reason);
  if (!std::all_of(all.begin(), all.end(), is_refusal)) context.abandon(reason);
}

}  // namespace ringops
