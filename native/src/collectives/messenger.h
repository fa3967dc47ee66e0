// Carries a group's messages, apart from its collectives.
//
// Nothing here waits for one peer: each step moves what pieces it can, under one lock, and any
// thread may take the next. A thread that waits for a transfer takes the steps for all of them.
// When none does, the group's progress thread takes them. At most one thread sleeps on the links,
// and others that wait sleep until it tells them of a change.
#pragma once

#include <condition_variable>
#include <deque>
#include <map>
#include <mutex>
#include <unordered_set>

#include "collectives/background.h"
#include "collectives/mailbox.h"

namespace ringops::detail {

/// Its callers are users of the group.
class Messenger {
 public:
  explicit Messenger(GroupState& group) : group_(group) {}

  /// Called once the group has its network.
  void open();

  /// Makes a blocking call. Unless `block`, a probe gives up at once, and returns false.
  bool run(Transfer& transfer, bool block = true);
  void start(std::shared_ptr<Transfer> transfer);

  /// As Operation's.
  bool wait(Transfer& transfer, Deadline end);
  void hurry(Transfer& transfer);
  void add_awaiters(Transfer& transfer, int count);

  /// Takes a step, unless another thread is doing so. Returns whether anything moved.
  bool poll();

  /// For a collective that has waited a while: lets in more from a rank that it is waiting for in
  /// a circle.
  void break_circle(CircleFinder& finder);

  /// The stages of closing: before the group is marked, after that, and for its last user.
  void finish_sends();
  void stop(bool join);
  void release();

 private:
  using Lock = std::unique_lock<std::mutex>;

  /// The message that is arriving from one rank. It goes to a receive, or else is held.
  struct Inflow {
    MessageHeader header;
    size_t left = 0;
    Receive* receive = nullptr;
    Mailbox::Message* held = nullptr;
    uint64_t arrived = 0;  // Whole messages.

    bool is_open() const { return receive || held; }
  };

  // In messenger.cpp: moving pieces. These and all below need the lock.
  void begin(Transfer& transfer);
  void begin_send(Send& send);
  void begin_receive(Receive& receive);
  bool step();
  bool step_for(Transfer& transfer);
  bool push(int peer);
  bool send_piece(Link& link, Send& send);
  bool pull(int peer);
  bool receive_piece(Link& link, int peer, Inflow& inflow);
  void open_message(int source, Inflow& inflow);
  void close_message(Inflow& inflow);
  void accept(Receive& receive, int source, const MessageHeader& header);
  void end_send(Send& send);
  void end_receive(Receive& receive);
  void end_if_whole(Transfer& transfer);
  void track(Transfer& transfer);

  // In messenger_waiting.cpp: who takes the steps, and when.
  Lock acquire();
  void let_others_in(Lock& lock);
  template <typename Body>
  bool guarded(Body body);
  void set_urgent(Transfer& transfer);
  void count_awaiters(Transfer& transfer, int count);
  bool drive(Lock& lock, Transfer& transfer, Deadline end);
  bool spin(Lock& lock, Transfer& transfer, Deadline end);
  void sleep(Lock& lock, std::chrono::nanoseconds limit, bool background);
  void announce_change();
  void start_thread();
  void serve();

  // In messenger_faults.cpp.
  std::chrono::nanoseconds slice() const;
  void require_working();
  void fail_all(std::exception_ptr error);
  void end_all(std::exception_ptr error);
  void supervise(const Transfer* only_threads);
  void fail_departed();
  void watch(Transfer& transfer, bool heartbeat, bool only_thread);
  void make_room(CircleFinder& finder);

  GroupState& group_;
  std::mutex mutex_;
  std::atomic<int> contenders_{0};  // Threads that are waiting for the lock.

  Mailbox mailbox_;
  std::map<int, std::deque<Send*>> outflows_;  // Only those that are not empty.
  std::map<int, Inflow> inflows_;
  int sender_count_ = 0;                     // The network's, when inflows_ last had them all.
  std::unordered_set<Transfer*> transfers_;  // Those not done at once.
  std::unordered_set<Transfer*> awaited_;
  std::exception_ptr failure_;
  uint64_t pieces_sent_ = 0;
  uint64_t supervisions_ = 0;
  Clock::time_point next_supervision_{};

  std::condition_variable changed_;
  int drivers_ = 0;     // Callers that are waiting, and so taking steps.
  int urgent_ = 0;      // Transfers that the progress thread is to attend to without a pause.
  uint64_t calls_ = 0;  // Tells that thread whether the program has called lately.
  enum class Sleeper { none, caller, thread } sleeper_ = Sleeper::none;
  bool sleeper_woken_ = false;
  BackgroundThread thread_;
};

/// Runs `body`. If that throws, the group and every transfer fail, and it returns true, as for a
/// move.
template <typename Body>
bool Messenger::guarded(Body body) {
  try {
    return body();
  } catch (const std::exception&) {
    fail_all(std::current_exception());
    return true;
  }
}

}  // namespace ringops::detail
