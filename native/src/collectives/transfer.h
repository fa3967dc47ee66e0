// One call's messages: a send, a receive, or one of each.
//
// A message travels as consecutive *pieces* of the link's largest size, each under the sender's
// Call. If that Call cannot hold the whole shape or the name of the type, a preliminary piece with
// a packed description goes first.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <tuple>

#include "collectives/arguments.h"
#include "collectives/faults.h"
#include "collectives/operation.h"
#include "collectives/watchdog.h"

namespace ringops::detail {

/// What is known of a message before its data.
struct MessageHeader {
  /// Throws if the two fields do not describe an array.
  size_t bytes() const;
  Received describe() const;

  Call call;
  std::string description;
};

/// A source and a tag, either of which may be kAny, and then a number that gives the order.
using MatchKey = std::tuple<int64_t, int64_t, uint64_t>;
constexpr int64_t kAny = INT64_MIN;

class Transfer;

struct Send {
  Send(Transfer& transfer, const View& x, bool at_risk) : transfer(transfer), source(x, at_risk) {}

  Transfer& transfer;
  const Source source;
  int peer = 0;
  MessageHeader header;
  size_t sent = 0;
  bool all_sent = false;  // An empty message has a piece too.
  bool pending = false;
};

struct Receive {
  enum class Mode { into, allocate, probe };

  explicit Receive(Transfer& transfer) : transfer(transfer) {}

  /// Takes on a message. Returns a fault if that does not fit the output.
  std::optional<Fault> accept(int rank, int source, const MessageHeader& header);

  Transfer& transfer;
  Mode mode = Mode::allocate;
  bool describes = true;  // Whether the caller wants a Received.
  int64_t peer = kAny;    // Once it has a message, that message's source.
  int64_t tag = kAny;
  Call call;  // These three are the output's.
  Shape shape;
  std::optional<Flat> flat;

  std::optional<MatchKey> posted;  // Its place among the receives that have no message yet.
  Span place;
  size_t filled = 0;
  bool pending = false;
};

/// All but `done` belongs to the messenger's lock, from when it is started until it is done.
class Transfer final : public Operation {
 public:
  Transfer() {}

  /// These check their arguments. With `out`, the send may overlap that.
  void add_send(const Context& context, const View& x, int dst, int tag, const char* type_name,
                int kind, const View* out = nullptr);
  void add_receive(const Context& context, const View* out, std::optional<int> src,
                   std::optional<int> tag, const char* type_name);

  bool wait(GroupState& group, Deadline end) override;
  void poll(GroupState& group) override;
  void hurry(GroupState& group) override;
  void add_awaiters(GroupState& group, int count) override;
  void raise(GroupState& group) const override;

  std::optional<Send> send;
  std::optional<Receive> receive;

  /// A peer has left. That becomes the group's fault only when someone waits for this transfer.
  std::optional<Fault> fault;

  bool urgent = false;
  int awaiters = 0;
  uint64_t moves = 0;  // Counts its pieces, each of which starts the timeout afresh.
  std::unique_ptr<MessageWatchdog> watchdog;
  std::shared_ptr<Transfer> self;  // Keeps a request's transfer until it is done.
};

}  // namespace ringops::detail
