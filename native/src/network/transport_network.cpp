// A network over a caller's Transport. Each group takes two lanes, one for data and one for notes.
// It has no thread, so a rank hears and answers notes only while it waits or has a request going
// on.
#include <algorithm>
#include <deque>
#include <thread>

#include "network/network.h"
#include "transport/wire.h"

namespace ringops {
namespace {

using namespace std::chrono_literals;

// Large messages, since each one costs several calls into another language.
constexpr Geometry kGeometry{512 << 10, 4, 0, 512 << 10, 128 << 10};
constexpr size_t kHeader = 64;
constexpr size_t kCapacity = kHeader + kGeometry.message_bytes;
constexpr size_t kNoteBytes = 64 << 10;
constexpr auto kNap = 100us;

/// The transport that a group shares with those split from it.
struct SharedTransport {
  std::shared_ptr<Transport> transport;
  std::string name;
  // A collector may close one group in the middle of another's call, on the same thread.
  std::recursive_mutex mutex;
  int free_lane = 2;

  void post(int peer, int lane, const void* data, size_t bytes) {
    call(&Transport::post, peer, lane, static_cast<const uint8_t*>(data), bytes);
  }
  int unsent(int peer, int lane) { return *call(&Transport::unsent, peer, lane); }
  int sender(int lane) { return *call(&Transport::sender, lane); }
  size_t fetch(int peer, int lane, void* buffer, size_t capacity) {
    const size_t length =
        *call(&Transport::fetch, peer, lane, static_cast<uint8_t*>(buffer), capacity);
    if (length > capacity) Reader::garbled();
    return length;
  }

 private:
  template <typename Result, typename... Parameters>
  Result call(Result (Transport::*method)(Parameters...), Parameters... arguments) {
    const std::lock_guard lock(mutex);
    const Result result = (*transport.*method)(arguments...);
    if (!result) throw Cancelled("the transport failed");
    return result;
  }
};

/// The data lane between this rank and another. Collectives and messages share it, so whichever
/// fetches a piece of the other's puts it aside.
class DataLane {
 public:
  using Piece = std::vector<char>;

  DataLane(std::shared_ptr<SharedTransport> shared, int peer, int lane)
      : shared_(std::move(shared)), peer_(peer), lane_(lane) {}

  /// Returns the piece's number, from 1.
  uint64_t post(const char* data, size_t bytes) {
    const std::lock_guard lock(shared_->mutex);
    shared_->post(peer_, lane_, data, bytes);
    return ++posted_;
  }

  /// The number of the last piece that needs no more help.
  uint64_t delivered() {
    const std::lock_guard lock(shared_->mutex);
    return posted_ - shared_->unsent(peer_, lane_);
  }

  /// Moves the oldest piece of that sort into `buffer`. Returns its length, or 0 if there is none.
  size_t fetch(bool of_message, char* buffer) {
    const std::lock_guard lock(shared_->mutex);
    if (std::deque<Piece>& waiting = set_aside_[of_message]; !waiting.empty()) {
      const Piece piece = std::move(waiting.front());
      waiting.pop_front();
      return std::copy(piece.begin(), piece.end(), buffer) - buffer;
    }
    while (const size_t length = shared_->fetch(peer_, lane_, buffer, kCapacity)) {
      if (length < kHeader) Reader::garbled();
      const bool is_message = Reader({buffer, length}).get<Call>().collective == Collective::send;
      if (is_message == of_message) return length;
      set_aside_[is_message].emplace_back(buffer, buffer + length);
    }
    return 0;
  }

 private:
  const std::shared_ptr<SharedTransport> shared_;
  const int peer_;
  const int lane_;
  uint64_t posted_ = 0;
  std::deque<Piece> set_aside_[2];
};

class TransportLink final : public Link {
 public:
  TransportLink(std::shared_ptr<DataLane> lane, bool for_messages)
      : lane_(std::move(lane)), for_messages_(for_messages) {}

  char* reserve(size_t) override {
    if (unsent_.size() >= kGeometry.depth) flush();
    return unsent_.size() < kGeometry.depth ? &outbox_[kHeader] : nullptr;
  }

  void commit(const Call& call, size_t bytes) override {
    std::fill_n(outbox_.get(), kHeader, 0);
    std::memcpy(outbox_.get(), &call, sizeof call);
    unsent_.push_back(lane_->post(outbox_.get(), kHeader + bytes));
  }

  bool flush() override {
    const uint64_t delivered = unsent_.empty() ? 0 : lane_->delivered();
    while (!unsent_.empty() && unsent_.front() <= delivered) unsent_.pop_front();
    return unsent_.empty();
  }

  const Envelope* peek() override {
    if (opened_) return &envelope_;
    const size_t length = lane_->fetch(for_messages_, inbox_.get());
    if (length == 0) return nullptr;
    envelope_ = {Reader({inbox_.get(), length}).get<Call>(), length - kHeader};
    opened_ = true;
    return &envelope_;
  }

  const char* read() override { return &inbox_[kHeader]; }
  void release() override { opened_ = false; }

  void sleep(Need, std::chrono::nanoseconds limit) override {
    std::this_thread::sleep_for(std::min<std::chrono::nanoseconds>(limit, kNap));
  }

 private:
  const std::shared_ptr<DataLane> lane_;
  const bool for_messages_;
  const std::unique_ptr<char[]> outbox_{new char[kCapacity]};
  const std::unique_ptr<char[]> inbox_{new char[kCapacity]};
  std::deque<uint64_t> unsent_;  // The numbers of this link's pieces that still need help.
  Envelope envelope_;
  bool opened_ = false;
};

class TransportNetwork final : public Network {
 public:
  /// `members` are the transport's ranks, in the group's order.
  TransportNetwork(std::shared_ptr<SharedTransport> shared, int rank, std::vector<int> members,
                   int lane)
      : Network(rank, members.size(), kGeometry),
        shared_(std::move(shared)),
        members_(std::move(members)),
        lane_(lane) {}

  void await_link(int peer, std::chrono::nanoseconds) override { connect(peer); }
  void request_link(int peer, Lane) override { connect(peer); }
  bool is_polled() const override { return true; }

  void attend() override {
    // One thread at a time, so that each rank's notes are heard in order.
    const std::unique_lock lock(attending_, std::try_to_lock);
    if (!lock) return;
    for (int sender; (sender = shared_->sender(lane_ + 1)) >= 0;) {
      std::string note(kNoteBytes, 0);
      const size_t length = shared_->fetch(sender, lane_ + 1, note.data(), note.size());
      if (length == 0) break;
      const auto member = std::find(members_.begin(), members_.end(), sender);
      if (member == members_.end()) Reader::garbled();
      status().hear(member - members_.begin(), {note.data(), length});
    }
    // A rank that is sending to this one may be stuck until its messages are taken.
    const int sender = shared_->sender(lane_);
    const auto member = std::find(members_.begin(), members_.end(), sender);
    if (member != members_.end()) connect(member - members_.begin());
  }

  std::string transport_to(int) const override { return shared_->name; }

  std::unique_ptr<PendingNetwork> prepare_split() override {
    return std::make_unique<Subnetwork>(*this);
  }

 private:
  /// A rank's address is the first lane that it has never used, and the new group takes the
  /// highest.
  class Subnetwork final : public PendingNetwork {
   public:
    explicit Subnetwork(const TransportNetwork& parent)
        : shared_(parent.shared_), parent_members_(parent.members_) {}

    std::string address() const override {
      const std::lock_guard lock(shared_->mutex);
      return pack(shared_->free_lane);
    }

    std::unique_ptr<Network> connect(int rank, const std::vector<int>& members,
                                     const std::vector<std::string>& addresses,
                                     std::chrono::milliseconds) override {
      int lane = 0;
      for (const std::string& address : addresses)
        lane = std::max(lane, Reader(address).get<int>());
      std::vector<int> ranks;
      for (int member : members) ranks.push_back(parent_members_[member]);
      const std::lock_guard lock(shared_->mutex);
      shared_->free_lane = std::max(shared_->free_lane, lane + 2);
      return std::make_unique<TransportNetwork>(shared_, rank, std::move(ranks), lane);
    }

   private:
    const std::shared_ptr<SharedTransport> shared_;
    const std::vector<int> parent_members_;
  };

  void connect(int peer) {
    const std::lock_guard lock(shared_->mutex);
    if (link(peer) || peer == status().rank()) return;
    const auto data = std::make_shared<DataLane>(shared_, members_[peer], lane_);
    for (Lane lane : {Lane::collectives, Lane::outgoing, Lane::incoming}) {
      install(peer, std::make_unique<TransportLink>(data, lane != Lane::collectives), lane);
    }
  }

  void tell(int rank, const std::string& note) override {
    shared_->post(members_[rank], lane_ + 1, note.data(), note.size());
    shared_->unsent(members_[rank], lane_ + 1);
  }

  void spread(const std::string& note, bool relayed) override {
    for (int rank = 0; rank < status().size() && !relayed; ++rank) {
      if (rank != status().rank()) tell(rank, note);
    }
  }

  const std::shared_ptr<SharedTransport> shared_;
  const std::vector<int> members_;
  const int lane_;
  std::mutex attending_;
};

}  // namespace

std::unique_ptr<Network> make_transport_network(std::shared_ptr<Transport> transport) {
  const int rank = transport->rank();
  std::vector<int> members(transport->size());
  for (size_t member = 0; member < members.size(); ++member) members[member] = member;
  const auto shared = std::make_shared<SharedTransport>();
  shared->name = transport->name();
  shared->transport = std::move(transport);
  return std::make_unique<TransportNetwork>(shared, rank, std::move(members), 0);
}

}  // namespace ringops
