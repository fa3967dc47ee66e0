// Handing a file descriptor to other processes of the same user.
//
// The socket has a random name in Linux's abstract namespace, so it leaves no file behind. Each
// side has the kernel vouch for the other's user id. The giver reads nothing, so no connection can
// stall or confuse it.
#pragma once

#include <chrono>
#include <string>

#include "core/system.h"

namespace ringops {

class Giver {
 public:
  Giver();

  const std::string& name() const { return name_; }

  /// Gives `gift` to one process, if one asks within `patience`.
  void serve(const Descriptor& gift, std::chrono::milliseconds patience);

 private:
  std::string name_;
  Descriptor listener_;
};

/// A request to a Giver, which stays open across short waits.
class Taker {
 public:
  /// Asks the giver of that name, if there is one and it is not being asked already.
  void ask(const std::string& name);

  /// The gift, if it comes within `patience`. An answer or a refusal closes the request.
  Descriptor take(std::chrono::milliseconds patience);

 private:
  std::string name_;
  Descriptor socket_;
};

}  // namespace ringops
