#include "collectives/exchange.h"

#include "collectives/call.h"
#include "collectives/faults.h"
#include "core/fault.h"
#include "core/interrupt.h"

namespace ringops::detail {

// A short timeout shortens the slice, so that a waiting rank has several heartbeats in each half.
Exchange::Exchange(Context& context, const Call& call)
    : context_(context),
      call_(call),
      slice_(std::min(kWaitSlice, std::chrono::nanoseconds(context.timeout_) / 8)) {
  if (context.size() > 1 && context.fork_count_ != fork_count()) {
    reject<std::logic_error>("the group belongs to the process that this one was forked from");
  }
  const std::lock_guard lock(context.mutex_);
  if (context.fault_) throw_fault(*context.fault_);
  if (context.closed_) reject("the group is closed");
  if (context.busy_) reject<std::logic_error>("the group is already in a collective call");
  context.busy_ = true;
  call_.sequence = context.finished_ + 1;
  transport_ = context.transport_;
  if (transport_) transport_->begin(call_);
}

Exchange::~Exchange() {
  const std::lock_guard lock(context_.mutex_);
  context_.busy_ = false;
}

void Exchange::finish() {
  if (transport_) transport_->finish(call_.sequence);
  const std::lock_guard lock(context_.mutex_);
  context_.finished_ = call_.sequence;
}

void Exchange::fail(const Fault& fault) {
  const Fault first = transport_->report(fault);
  transport_->leave();
  const std::lock_guard lock(context_.mutex_);
  context_.fault_ = first;
  throw_fault(first);
}

template <typename Attempt>
void Exchange::persist(int peer, Attempt attempt) {
  if (attempt()) return;
  Watchdog watchdog(*transport_, call_, peer, context_.timeout_);
  do {
    check_interrupt();
    if (const std::optional<Fault> fault = watchdog.check()) fail(*fault);
  } while (!attempt());
}

char* Exchange::reserve(int peer) {
  void* buffer;
  persist(peer, [&] { return (buffer = transport_->reserve(peer, slice_)) != nullptr; });
  return static_cast<char*>(buffer);
}

const char* Exchange::receive(int peer, size_t bytes) {
  Message message;
  persist(peer, [&] { return (message = transport_->receive(peer, slice_)).data != nullptr; });
  if (!same_call(message.call, call_) || message.bytes != bytes) {
    fail(explain_mismatch(*transport_, call_, peer, message.call));
  }
  return static_cast<const char*>(message.data);
}

}  // namespace ringops::detail
