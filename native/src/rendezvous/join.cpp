// Ranks first tell each other their hosts, which decides where each must listen, and then how to
// reach them. After that rank 0 is like any other.
#include "ringops/join.h"

#include <unistd.h>

#include <filesystem>

#include "collectives/group_state.h"
#include "core/interrupt.h"
#include "network/socket_network.h"
#include "rendezvous/rendezvous.h"
#include "transport/wire.h"

namespace ringops {
namespace {

// Its sockets fit within the usual limit on open files.
constexpr int kSmallGroup = 64;

struct Introduction {
  HostId host;
  Links links;
};

const char* name_of(Links links) {
  return links == Links::shm ? "shm" : links == Links::tcp ? "tcp" : "auto";
}

void check_place(int rank, int size) {
  if (size < 1 || size > kMaxRanks) reject("size is ", size, "; expected 1 to ", kMaxRanks);
  if (rank < 0 || rank >= size) reject("rank is ", rank, "; expected 0 to ", size - 1);
}

void check(const JoinOptions& options) {
  check_place(options.rank, options.size);
  checked_timeout(options.timeout);
  if (!options.interface.empty()) interface_address(options.interface);
}

/// Whether the group has more than one host. Every rank comes to the same answer, or error.
bool spans_hosts(const std::vector<std::string>& introductions) {
  const auto first = Reader(introductions[0]).get<Introduction>();
  bool spans = false;
  for (int rank = 1; rank < int(introductions.size()); ++rank) {
    const auto other = Reader(introductions[rank]).get<Introduction>();
    if ((other.links == Links::tcp) != (first.links == Links::tcp)) {
      const std::string message =
          text("ranks differ in transport: rank 0 has ", name_of(first.links), " but rank ", rank,
               " has ", name_of(other.links));
      throw_fault({FaultKind::mismatch, 0, {0, rank}, message});
    }
    if (other.host == first.host) continue;
    if (first.links == Links::shm || other.links == Links::shm) {
      reject("transport 'shm' needs one host, but rank ", rank, " is not on that of rank 0");
    }
    spans = true;
  }
  return spans;
}

std::shared_ptr<Context> meet(const RendezvousPoint& point, const JoinOptions& options) {
  if (options.size == 1) return std::make_shared<Context>();
  if (options.size > kSmallGroup) allow_sockets(3 * options.size);
  auto meeting = (options.rank == 0 ? lead_rendezvous : follow_rendezvous)(point, options);
  const HostId host = this_host();
  const bool tcp_only = options.links == Links::tcp;

  Endpoint tcp = tcp_only ? loopback() : Endpoint{};
  if (spans_hosts(meeting->exchange(pack(Introduction{host, options.links}), false))) {
    tcp = options.interface.empty() ? meeting->proven_address() : Endpoint{};
    if (!tcp) tcp = interface_address(options.interface);
  }
  LocalEndpoints endpoints(meeting->secret(), host, tcp, tcp_only, options.size);
  std::vector<PeerAddress> addresses;
  for (const std::string& address : meeting->exchange(pack(endpoints.address), true)) {
    addresses.push_back(Reader(address).get<PeerAddress>());
  }
  meeting.reset();
  return detail::make_context(make_socket_network(std::move(endpoints), options.rank,
                                                  std::move(addresses), options.timeout),
                              options.timeout);
}

std::shared_ptr<Context> meet_at_port(const std::string& address, const JoinOptions& options) {
  const TcpAddress given(address);
  Endpoint endpoint = given.endpoint;
  if (!options.token.empty()) {
    if (given.loopback_alias && options.rank == 0) endpoint.address = {};  // Every interface.
    return meet({nullptr, endpoint, address}, options);
  }
  if (!endpoint.is_local()) {
    reject("address '", address, "' is beyond loopback, so every rank needs the same secret",
           " in RINGOPS_TOKEN");
  }
  FileStore store(std::filesystem::temp_directory_path(),
                  text("ringops-", geteuid(), "-", to_hex(pack(this_host(), endpoint)), "-"));
  return meet({&store, endpoint, address}, options);
}

}  // namespace

std::shared_ptr<Context> join_at(const std::string& address, const JoinOptions& options) {
  check(options);
  const bool whole = address.find('\0') == std::string::npos;
  if (whole && address.rfind("tcp://", 0) == 0) return meet_at_port(address, options);
  if (!whole || address.rfind("file:///", 0) != 0) {
    reject("address is '", address.c_str(), "'; expected 'tcp://host:port' or 'file:///folder'");
  }
  FileStore store(address.substr(7));
  return meet({&store, {}, address}, options);
}

std::shared_ptr<Context> join_through(Store& store, const JoinOptions& options) {
  check(options);
  return meet({&store, {}, ""}, options);
}

std::shared_ptr<Context> join_over(std::shared_ptr<Transport> transport,
                                   std::chrono::milliseconds timeout) {
  if (!transport) reject("the transport is null");
  check_place(transport->rank(), transport->size());
  checked_timeout(timeout);
  if (transport->size() == 1) return std::make_shared<Context>();
  return detail::make_context(make_transport_network(std::move(transport)), timeout);
}

}  // namespace ringops
