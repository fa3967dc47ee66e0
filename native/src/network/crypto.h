// The little cryptography that proving a secret takes.
#pragma once

#include <array>
#include <cstdint>
#include <string>

namespace ringops {

using Digest = std::array<uint8_t, 32>;
using Nonce = std::array<uint8_t, 16>;

/// FIPS 180-4.
Digest sha256(std::string message);

/// RFC 2104.
Digest hmac_sha256(std::string key, const std::string& message);

/// Takes the same time wherever they differ.
bool same_digest(const Digest& a, const Digest& b);

Nonce random_nonce();

}  // namespace ringops
