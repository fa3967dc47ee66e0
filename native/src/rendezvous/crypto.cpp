#include "rendezvous/crypto.h"

#include <sys/random.h>

#include <algorithm>
#include <cmath>

#include "core/system.h"

namespace ringops {
namespace {

constexpr size_t kBlock = 64;

/// The first 32 fractional bits of the square and cube roots of the first primes.
struct Constants {
  Constants() {
    const auto fraction = [](double root) { return uint32_t(std::ldexp(root - int(root), 32)); };
    for (int candidate = 2, found = 0; found < 64; ++candidate) {
      int divisor = 2;
      while (candidate % divisor != 0) ++divisor;
      if (divisor != candidate) continue;
      if (found < 8) initial[found] = fraction(std::sqrt(candidate));
      rounds[found++] = fraction(std::cbrt(candidate));
    }
  }

  std::array<uint32_t, 8> initial;
  std::array<uint32_t, 64> rounds;
};

uint32_t rotate(uint32_t word, int bits) { return word >> bits | word << (32 - bits); }

void compress(std::array<uint32_t, 8>& state, const char* block, const Constants& constants) {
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
                           ((e & f) ^ (~e & g)) + constants.rounds[i] + schedule[i];
    const uint32_t second =
        (rotate(a, 2) ^ rotate(a, 13) ^ rotate(a, 22)) + ((a & b) ^ (a & c) ^ (b & c));
    work = {first + second, a, b, c, d + first, e, f, g};
  }
  for (int i = 0; i < 8; ++i) state[i] += work[i];
}

std::string bytes_of(const Digest& digest) { return {digest.begin(), digest.end()}; }

}  // namespace

Digest sha256(std::string message) {
  static const Constants constants;
  const uint64_t bits = 8 * message.size();
  message += '\x80';
  while (message.size() % kBlock != kBlock - sizeof bits) message += '\0';
  for (int shift = 56; shift >= 0; shift -= 8) message += char(bits >> shift);

  std::array<uint32_t, 8> state = constants.initial;
  for (size_t at = 0; at < message.size(); at += kBlock) compress(state, &message[at], constants);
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
