// Hashes and encrypts a buffer with Monocypher, whose rounds are unrolled calls to small helpers.
#include "monocypher.h"

int main(void) {
  static uint8_t text[1 << 18], digest[64], mac[16], nonce[24];
  for (int round = 0; round < 8; round++) {
    crypto_blake2b(digest, sizeof digest, text, sizeof text);
    crypto_aead_lock(text, mac, digest, nonce, 0, 0, text, sizeof text);
  }
  return crypto_aead_unlock(text, mac, digest, nonce, 0, 0, text, sizeof text);
}
