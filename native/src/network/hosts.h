// Which ranks share a host, and the address at which the others can reach this one.
#pragma once

#include <string>
#include <vector>

#include "network/crypto.h"
#include "transport/socket.h"

namespace ringops {

/// The same for processes that have one boot id and one network namespace.
using HostId = Nonce;
HostId this_host();

Endpoint loopback();

/// A name in the abstract namespace.
inline Endpoint local_endpoint(const Nonce& name) { return {AF_UNIX, 0, name}; }

/// The address of the interface that has this name or address. With no name it is the one that
/// holds the default route, or else the first that is up and is not loopback.
Endpoint interface_address(const std::string& name);

/// A "tcp://host:port" that the user gave.
struct TcpAddress {
  explicit TcpAddress(const std::string& address);

  Endpoint endpoint;
  bool loopback_alias;  // The name means loopback here, and perhaps this host to others.
};

}  // namespace ringops
