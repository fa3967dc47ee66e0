#include "ringops/context.h"

#include "core/fault.h"
#include "core/interrupt.h"
#include "core/system.h"

namespace ringops {
namespace {

Transport& present(const std::shared_ptr<Transport>& transport) {
  if (!transport) reject("the transport is null");
  return *transport;
}

}  // namespace

Context::Context() : rank_(0), size_(1), timeout_(0), fork_count_(fork_count()) {}

Context::Context(std::shared_ptr<Transport> transport, std::chrono::milliseconds timeout)
    : rank_(present(transport).rank()),
      size_(transport->size()),
      timeout_(checked_timeout(timeout)),
      fork_count_(fork_count()),
      transport_(std::move(transport)) {}

Context::~Context() { close(); }

void Context::abandon(const std::string& reason) {
  if (size_ == 1 || fork_count() != fork_count_) return;
  const std::lock_guard lock(mutex_);
  if (fault_ || closed_) return;
  fault_ = transport_->report(peers_lost(finished_ + 1, {rank_}, "gave up: " + reason));
  // The first fault may be in a later call, which ranks still waiting in this one would ignore.
  transport_->leave();
}

void Context::close() {
  if (size_ > 1 && fork_count() != fork_count_) return;
  const std::lock_guard lock(mutex_);
  if (transport_) transport_->leave();
  transport_.reset();
  closed_ = true;
}

}  // namespace ringops
