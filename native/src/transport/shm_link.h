// The link between two ranks of one host.
#pragma once

#include <memory>

#include "core/system.h"
#include "transport/link.h"
#include "transport/socket.h"

namespace ringops {

/// A mapping of the memory that two ranks share. It is an anonymous file, so it goes with the last
/// process that maps it, and pages that no message has touched take no memory.
class Segment {
 public:
  static Descriptor create(const Geometry& geometry);

  /// Throws if `memory` was not made by create() for the same geometry.
  Segment(const Descriptor& memory, const Geometry& geometry);
  Segment(const Segment&) = delete;
  Segment& operator=(const Segment&) = delete;
  ~Segment();

  const Geometry& geometry() const { return geometry_; }

  /// The memory of the channel on which one of the two sends.
  char* channel(bool from_lower_rank) const;

 private:
  const Geometry geometry_;
  char* base_;
};

/// With a socket between the two ranks, they wake each other through that, so that one sleep can
/// cover several links.
std::unique_ptr<Link> make_shm_link(std::shared_ptr<Segment> segment, bool lower_rank,
                                    Socket wakeup = Socket(), pid_t peer_process = 0);

}  // namespace ringops
