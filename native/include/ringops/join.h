// Forming a group.
#pragma once

#include <chrono>
#include <memory>
#include <string>

#include "ringops/context.h"
#include "ringops/store.h"
#include "ringops/transport.h"

namespace ringops {

/// The most ranks in a group.
constexpr int kMaxRanks = 4096;

/// What carries the data between two ranks.
enum class Links {
  automatic,  ///< Shared memory within a host, and TCP between hosts.
  shm,
  tcp,
};

struct JoinOptions {
  int rank = 0;
  int size = 1;

  /// How long joining, or any later wait for another rank, may last.
  std::chrono::milliseconds timeout = std::chrono::minutes(10);

  Links links = Links::automatic;

  /// A secret that the ranks already share. A "tcp://" address beyond loopback needs one.
  std::string token;

  /// The name or address of the interface at which other hosts reach this one.
  std::string interface;
};

/// Meets the other ranks at "tcp://host:port", where rank 0 listens, or at "file:///folder".
/// Returns when all have come.
std::shared_ptr<Context> join_at(const std::string& address, const JoinOptions& options);

/// Meets the other ranks through a store, which is not used after the call. Rank 0 puts a secret in
/// it, so whoever can read it, and knows the token if there is one, can join.
std::shared_ptr<Context> join_through(Store& store, const JoinOptions& options);

/// The group that `transport` already connects.
std::shared_ptr<Context> join_over(std::shared_ptr<Transport> transport,
                                   std::chrono::milliseconds timeout);

}  // namespace ringops
