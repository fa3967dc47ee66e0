// Data goes between the caller's memory and the kernel with no copy of ours. Only what the kernel
// will not take yet is set aside, which is what lets a link promise room for `depth` messages. A
// small message and its envelope take one system call each way.
#include "transport/tcp_link.h"

#include <sys/uio.h>

#include <algorithm>
#include <deque>

#include "transport/wire.h"

namespace ringops {
namespace {

// An envelope's size on the wire, which keeps the data after it aligned.
constexpr size_t kHeader = 64;

// How far past what is needed a read may go.
constexpr size_t kReadAhead = kHeader + (8 << 10);

// Up to this size, copying the data behind its envelope is cheaper than a gathering write.
constexpr size_t kCopiedBytes = 4 << 10;

using Buffer = std::unique_ptr<char[]>;

void write_header(char* header, const Call& call, uint64_t bytes) {
  std::memset(header, 0, kHeader);
  std::memcpy(header + offsetof(Envelope, call), &call, sizeof call);
  std::memcpy(header + offsetof(Envelope, bytes), &bytes, sizeof bytes);
}

class TcpLink final : public Link {
 public:
  TcpLink(Socket socket, const Geometry& geometry)
      : socket_(std::move(socket)),
        geometry_(geometry),
        inbox_(new char[kReadAhead + geometry.message_bytes + kReadAhead]) {}

  char* reserve(size_t) override { return has_room() ? draft() + kHeader : nullptr; }

  void commit(const Call& call, size_t bytes) override {
    write_header(draft(), call, bytes);
    set_aside(backlog_.empty() ? put(draft(), kHeader + bytes) : 0, kHeader + bytes);
  }

  bool send(const Call& call, const char* data, size_t bytes) override {
    if (bytes <= kCopiedBytes || !flush()) return Link::send(call, data, bytes);
    write_header(draft(), call, bytes);
    iovec parts[] = {{draft(), kHeader}, {const_cast<char*>(data), bytes}};
    msghdr message{};
    message.msg_iov = parts;
    message.msg_iovlen = 2;
    const size_t sent = taken(sendmsg(socket_.get(), &message, MSG_NOSIGNAL));
    const size_t skip = std::max(sent, kHeader) - kHeader;
    std::memcpy(draft() + kHeader + skip, data + skip, bytes - skip);
    set_aside(sent, kHeader + bytes);
    return true;
  }

  bool flush() override {
    for (; !backlog_.empty(); backlog_.pop_front()) {
      Unsent& oldest = backlog_.front();
      oldest.begin += put(oldest.buffer.get() + oldest.begin, oldest.end - oldest.begin);
      if (oldest.begin != oldest.end) return false;
      spares_.push_back(std::move(oldest.buffer));
    }
    return true;
  }

  const Envelope* peek() override {
    if (opened_) return &envelope_;
    if (end_ - begin_ < kHeader) {
      std::memmove(&inbox_[0], &inbox_[begin_], end_ - begin_);
      end_ -= std::exchange(begin_, 0);
      end_ += take(&inbox_[end_], kReadAhead - end_);
      if (end_ < kHeader) return nullptr;
    }
    std::memcpy(static_cast<void*>(&envelope_), &inbox_[begin_], sizeof envelope_);
    if (envelope_.bytes > geometry_.message_bytes) Reader::garbled();
    begin_ += kHeader;
    opened_ = true;
    return &envelope_;
  }

  const char* read() override {
    const size_t stop = begin_ + envelope_.bytes;
    if (end_ < stop) end_ += take(&inbox_[end_], stop + kHeader - end_);
    return end_ < stop ? nullptr : &inbox_[begin_];
  }

  bool read_into(char* to, size_t bytes, bool) override {
    if (const size_t early = std::min(end_ - begin_, bytes - delivered_)) {
      std::memcpy(to + delivered_, &inbox_[begin_], early);
      begin_ += early;
      delivered_ += early;
    }
    if (delivered_ < bytes) delivered_ += take(to + delivered_, bytes - delivered_);
    return delivered_ == bytes;
  }

  void release() override {
    begin_ += envelope_.bytes - std::exchange(delivered_, 0);
    opened_ = false;
    if (begin_ > kReadAhead) {
      std::memmove(&inbox_[0], &inbox_[begin_], end_ - begin_);
      end_ -= std::exchange(begin_, 0);
    }
  }

  void sleep(Need need, std::chrono::nanoseconds limit) override {
    Poller poller;
    poller.add(event(need));
    poller.wait(limit);
  }

  pollfd event(Need need) const override {
    if (need == Need::message) return {drained_ ? -1 : socket_.get(), POLLIN, 0};
    return {refused_ ? -1 : socket_.get(), POLLOUT, 0};
  }

  bool exhausted() const override { return drained_; }

 private:
  struct Unsent {
    Buffer buffer;
    size_t begin;
    size_t end;
  };

  bool has_room() { return flush() || backlog_.size() < geometry_.depth; }

  /// The buffer of the next message.
  char* draft() {
    if (!draft_) {
      if (spares_.empty()) spares_.emplace_back(new char[kHeader + geometry_.message_bytes]);
      draft_ = std::move(spares_.back());
      spares_.pop_back();
    }
    return draft_.get();
  }

  void set_aside(size_t begin, size_t end) {
    if (begin != end) backlog_.push_back({std::move(draft_), begin, end});
  }

  // A broken connection only stops moving: whether that is a fault, and whose, is decided
  // elsewhere.
  size_t taken(ssize_t result) {
    refused_ |= result < 0 && !would_block();
    return std::max<ssize_t>(result, 0);
  }

  size_t put(const char* data, size_t bytes) {
    return taken(::send(socket_.get(), data, bytes, MSG_NOSIGNAL));
  }

  size_t take(char* to, size_t bytes) {
    const ssize_t result = recv(socket_.get(), to, bytes, 0);
    drained_ |= result == 0 || (result < 0 && !would_block());
    return std::max<ssize_t>(result, 0);
  }

  const Socket socket_;
  const Geometry geometry_;
  bool refused_ = false;
  bool drained_ = false;

  Buffer draft_;
  std::deque<Unsent> backlog_;
  std::vector<Buffer> spares_;

  const Buffer inbox_;  // Bytes from begin_ to end_ are unread. Between messages, begin_ is low.
  size_t begin_ = 0;
  size_t end_ = 0;
  Envelope envelope_;
  bool opened_ = false;
  size_t delivered_ = 0;  // Of the open message, to the caller's memory.
};

}  // namespace

std::unique_ptr<Link> make_tcp_link(Socket socket, const Geometry& geometry) {
  return std::make_unique<TcpLink>(std::move(socket), geometry);
}

}  // namespace ringops
