// The link between two ranks over a TCP connection.
#pragma once

#include <memory>

#include "transport/link.h"
#include "transport/socket.h"

namespace ringops {

std::unique_ptr<Link> make_tcp_link(Socket socket, const Geometry& geometry);

}  // namespace ringops
