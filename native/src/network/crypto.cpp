#include "network/crypto.h"

#include <sys/random.h>

#include <algorithm>

#include "core/system.h"

namespace ringops {
namespace {

constexpr size_t kBlock = 64;

// FIPS 180-4, sections 5.3.3 and 4.2.2.
constexpr std::array<uint32_t, 8> kInitialState{0x6a09e667, 0xbb67ae85, 0x3c6ef372, 0xa54ff53a,
                                                0x510e527f, 0x9b05688c, 0x1f83d9ab, 0x5be0cd19};
constexpr std::array<uint32_t, 64> kRoundConstants{
    0x428a2f98, 0x71374491, 0xb5c0fbcf, 0xe9b5dba5, 0x3956c25b, 0x59f111f1, 0x923f82a4, 0xab1c5ed5,
    0xd807aa98, 0x12835b01, 0x243185be, 0x550c7dc3, 0x72be5d74, 0x80deb1fe, 0x9bdc06a7, 0xc19bf174,
    0xe49b69c1, 0xefbe4786, 0x0fc19dc6, 0x240ca1cc, 0x2de92c6f, 0x4a7484aa, 0x5cb0a9dc, 0x76f988da,
    0x983e5152, 0xa831c66d, 0xb00327c8, 0xbf597fc7, 0xc6e00bf3, 0xd5a79147, 0x06ca6351, 0x14292967,
    0x27b70a85, 0x2e1b2138, 0x4d2c6dfc, 0x53380d13, 0x650a7354, 0x766a0abb, 0x81c2c92e, 0x92722c85,
    0xa2bfe8a1, 0xa81a664b, 0xc24b8b70, 0xc76c51a3, 0xd192e819, 0xd6990624, 0xf40e3585, 0x106aa070,
    0x19a4c116, 0x1e376c08, 0x2748774c, 0x34b0bcb5, 0x391c0cb3, 0x4ed8aa4a, 0x5b9cca4f, 0x682e6ff3,
    0x748f82ee, 0x78a5636f, 0x84c87814, 0x8cc70208, 0x90befffa, 0xa4506ceb, 0xbef9a3f7, 0xc67178f2};

uint32_t rotate(uint32_t word, int bits) { return word >> bits | word << (32 - bits); }

void compress(std::array<uint32_t, 8>& state, const char* block) {
  uint32_t schedule[64] = {};
  for (size_t i = 0; i < kBlock; ++i) schedule[i / 4] = schedule[i / 4] << 8 | uint8_t(block[i]);
  for (int i = 16; i < 64; ++i) {
    const uint32_t far = schedule[i - 15], near = schedule[i - 2];
    schedule[i] = schedule[i - 16] + (rotate(far, 7) ^ rotate(far, 18) ^ far >> 3) +
                  schedule[i - 7] + (rotate(near, 17) ^ rotate(near, 19) ^ near >> 10);
  }
  std::array<uint32_t, 8> work = state;
  for (int i = 0; i < 64; ++i) {
    const auto [a, b, c, d, e, f, g, h] = work;
    const uint32_t first = h + (rotate(e, 6) ^ rotate(e, 11) ^ rotate(e, 25)) +
                           ((e & f) ^ (~e & g)) + kRoundConstants[i] + schedule[i];
    const uint32_t second =
        (rotate(a, 2) ^ rotate(a, 13) ^ rotate(a, 22)) + ((a & b) ^ (a & c) ^ (b & c));
    work = {first + second, a, b, c, d + first, e, f, g};
  }
  for (int i = 0; i < 8; ++i) state[i] += work[i];
}

std::string bytes_of(const Digest& digest) { return {digest.begin(), digest.end()}; }

}  // namespace

Digest sha256(std::string message) {
  const uint64_t bits = 8 * message.size();
  message += '\x80';
  while (message.size() % kBlock != kBlock - sizeof bits) message += '\0';
  for (int shift = 56; shift >= 0; shift -= 8) message += char(bits >> shift);

  std::array<uint32_t, 8> state = kInitialState;
  for (size_t at = 0; at < message.size(); at += kBlock) compress(state, &message[at]);
  Digest digest;
  for (size_t i = 0; i < digest.size(); ++i) digest[i] = state[i / 4] >> (24 - 8 * (i % 4));
  return digest;
}

Digest hmac_sha256(std::string key, const std::string& message) {
  if (key.size() > kBlock) key = bytes_of(sha256(key));
  key.resize(kBlock);
  const auto masked = [&](char mask) {
    std::string block = key;
    for (char& byte : block) byte ^= mask;
    return block;
  };
  return sha256(masked(0x5c) + bytes_of(sha256(masked(0x36) + message)));
}

bool same_digest(const Digest& a, const Digest& b) {
  uint8_t difference = 0;
  for (size_t i = 0; i < a.size(); ++i) difference |= a[i] ^ b[i];
  return difference == 0;
}

Nonce random_nonce() {
  Nonce nonce;
  if (getentropy(nonce.data(), nonce.size()) != 0) throw_errno("get random bytes");
  return nonce;
}

}  // namespace ringops
