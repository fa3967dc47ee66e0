#include "network/hosts.h"

#include <arpa/inet.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <netdb.h>
#include <sys/stat.h>

#include <algorithm>
#include <charconv>
#include <fstream>
#include <memory>
#include <set>

#include "core/system.h"
#include "transport/wire.h"

namespace ringops {
namespace {

struct Interface {
  std::string name;
  Endpoint endpoint;
};

/// Those that are up, with IPv4 addresses first.
std::vector<Interface> interfaces() {
  ifaddrs* first;
  if (getifaddrs(&first) != 0) throw_errno("list the network interfaces");
  const std::unique_ptr<ifaddrs, void (*)(ifaddrs*)> owner(first, freeifaddrs);
  std::vector<Interface> found;
  for (const int family : {AF_INET, AF_INET6}) {
    for (const ifaddrs* entry = first; entry; entry = entry->ifa_next) {
      if (!entry->ifa_addr || entry->ifa_addr->sa_family != family) continue;
      const Endpoint endpoint = Endpoint::from(*entry->ifa_addr);
      const bool link_local = family == AF_INET6 && IN6_IS_ADDR_LINKLOCAL(endpoint.address.data());
      if (entry->ifa_flags & IFF_UP && !link_local) found.push_back({entry->ifa_name, endpoint});
    }
  }
  return found;
}

std::string default_route_interface() {
  std::ifstream routes("/proc/thread-self/net/route");
  for (std::string name, destination, rest; routes >> name >> destination; getline(routes, rest)) {
    if (destination == "00000000") return name;
  }
  return "";
}

/// The endpoint that a numeric address means, or none.
Endpoint parse_numeric(const std::string& host) {
  for (const uint16_t family : {AF_INET, AF_INET6}) {
    Endpoint endpoint{family};
    if (inet_pton(family, host.c_str(), endpoint.address.data()) == 1) return endpoint;
  }
  return {};
}

/// Prefers IPv4, so that every rank makes the same choice.
Endpoint resolve(const std::string& host) {
  addrinfo hints{}, *first;
  hints.ai_socktype = SOCK_STREAM;
  if (const int error = getaddrinfo(host.c_str(), nullptr, &hints, &first)) {
    reject("cannot find the host '", host, "': ", gai_strerror(error));
  }
  const addrinfo* best = first;
  for (const addrinfo* entry = first; entry; entry = entry->ai_next) {
    if (entry->ai_family == AF_INET && best->ai_family != AF_INET) best = entry;
  }
  const Endpoint endpoint = Endpoint::from(*best->ai_addr);
  freeaddrinfo(first);
  return endpoint;
}

}  // namespace

HostId this_host() {
  std::string boot;
  struct stat network;
  if (!(std::ifstream("/proc/sys/kernel/random/boot_id") >> boot) ||
      stat("/proc/thread-self/ns/net", &network) != 0) {
    throw_errno("identify this host from /proc");
  }
  return Reader(pack(sha256(pack(boot, network.st_ino)))).get<HostId>();
}

Endpoint loopback() { return parse_numeric("127.0.0.1"); }

Endpoint interface_address(const std::string& name) {
  const std::vector<Interface> all = interfaces();
  const std::string wanted = name.empty() ? default_route_interface() : name;
  std::set<std::string> names;
  for (const Interface& interface : all) {
    if (interface.name == wanted || interface.endpoint == parse_numeric(wanted)) {
      return interface.endpoint;
    }
    names.insert(interface.name);
  }
  if (!name.empty()) {
    reject("no interface that is up has the name or address '", name, "'; there are ", join(names));
  }
  for (const Interface& interface : all) {
    if (!interface.endpoint.is_local()) return interface.endpoint;
  }
  reject<std::runtime_error>("the job spans hosts, but this one has no network beyond loopback");
}

TcpAddress::TcpAddress(const std::string& address) {
  std::string place = address.substr(address.find("//") + 2);
  if (!place.empty() && place.back() == '/') place.pop_back();
  const size_t colon = place.rfind(':');
  std::string host = place.substr(0, colon);
  if (host.size() > 2 && host.front() == '[' && host.back() == ']') {
    host = host.substr(1, host.size() - 2);
  }
  uint16_t port = 0;
  const char* end = place.data() + place.size();
  if (colon == std::string::npos || host.empty() ||
      std::from_chars(&place[colon] + 1, end, port).ptr != end || port == 0) {
    reject("address is '", address, "'; expected a host and a port from 1 to 65535");
  }
  endpoint = resolve(host).with_port(port);
  loopback_alias = endpoint.is_local() && !parse_numeric(host) && host != "localhost";
}

}  // namespace ringops
