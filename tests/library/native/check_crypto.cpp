// Prints the HMAC-SHA256 of a key and a message, or with one argument its SHA-256. All are in hex.
#include <cstdio>

#include "network/crypto.h"
#include "transport/wire.h"

int main(int count, char** arguments) {
  using namespace ringops;
  const std::string first = from_hex(arguments[1]);
  const Digest digest = count == 2 ? sha256(first) : hmac_sha256(first, from_hex(arguments[2]));
  std::puts(to_hex(pack(digest)).c_str());
}
