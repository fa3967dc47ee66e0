#include "dist/agreement.h"

#include <array>
#include <cstring>
#include <vector>

#include "core/text.h"
#include "ringops/collectives.h"
#include "ringops/dtype.h"
#include "ringops/errors.h"

namespace ringops {

void require_agreement(Context& context, const std::string& call) {
  constexpr int64_t kLongest = 160;
  using Text = std::array<char, kLongest>;
  Text own{};
  call.copy(own.data(), kLongest - 1);
  std::vector<Text> all(context.size());
  const int64_t own_shape[] = {kLongest}, shape[] = {context.size(), kLongest};
  DLTensor gathered = tensor_view(reinterpret_cast<uint8_t*>(all.data()), shape);
  allgather(context, tensor_view(reinterpret_cast<uint8_t*>(own.data()), own_shape), gathered);

  std::vector<int> others;
  for (int rank = 1; rank < context.size(); ++rank) {
    if (all[rank] != all[0]) others.push_back(rank);
  }
  if (others.empty()) return;
  const auto quote = [&](int rank) {
    return std::string(all[rank].data(), strnlen(all[rank].data(), kLongest));
  };
  const std::string message =
      text("rank 0 asked to ", quote(0), ", but rank ", others[0], " to ", quote(others[0]));
  context.abandon(message);
  throw MismatchError(message, others);
}

}  // namespace ringops
