// How ranks that know nothing of each other exchange their first words: all of them call rank 0.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "network/hosts.h"
#include "ringops/errors.h"
#include "ringops/join.h"

namespace ringops {

/// A borrowed store, or none, whose failures are exceptions.
class CheckedStore {
 public:
  CheckedStore(Store* store) : store_(store) {}

  explicit operator bool() const { return store_; }
  void set(const std::string& key, const std::string& value) const {
    check(store_->set(key, value));
  }
  std::string get(const std::string& key) const { return *check(store_->get(key)); }
  void remove(const std::string& key) const { check(store_->remove(key)); }

 private:
  template <typename Result>
  static Result check(Result result) {
    if (!result) throw Cancelled("the store failed");
    return result;
  }

  Store* store_;
};

/// How rank 0 is found. At least one of the first two is given.
struct RendezvousPoint {
  CheckedStore store;   // Where rank 0 announces a secret, and where it listens.
  Endpoint endpoint;    // Where it must listen.
  std::string address;  // As the user gave it, if at all.

  /// What a rank that timed out was waiting for the others to do.
  std::string purpose() const { return address.empty() ? "to join" : "to join at " + address; }
};

class Rendezvous {
 public:
  virtual ~Rendezvous() = default;

  /// Waits for every rank, and returns what each of them said. Throws the same fault on all.
  virtual std::vector<std::string> exchange(const std::string& words, bool last) = 0;

  /// These two are known after the first exchange.
  virtual std::string secret() const = 0;

  /// An address of this host that another has been seen to reach, if there is one.
  virtual Endpoint proven_address() const = 0;
};

std::unique_ptr<Rendezvous> lead_rendezvous(const RendezvousPoint& point,
                                            const JoinOptions& options);
std::unique_ptr<Rendezvous> follow_rendezvous(const RendezvousPoint& point,
                                              const JoinOptions& options);

// What follows is the protocol between those two.

/// Rank 0's value in the store. One that an earlier job left has no listener behind it, or one with
/// another secret, so it counts as "not yet" until it is replaced.
struct Announcement {
  Nonce secret;
  HostId host;
  Nonce local;   // The name of its local socket.
  Endpoint tcp;  // None until a rank on another host asks for it.
};

constexpr char kAnnouncementKey[] = "meeting";

/// Set by a rank on another host, to the `local` of the announcement that it has read.
constexpr char kRemoteKey[] = "remote";

/// The first byte of each note.
enum class RendezvousNote : uint8_t {
  words,       // From a rank, with the group's size; from rank 0, everyone's.
  time_is_up,  // From a rank whose timeout has passed.
  fault,
  rank_taken,
};

}  // namespace ringops
