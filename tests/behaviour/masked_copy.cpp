// With the mask in sight, LLVM loads from an address that the secret picks.
#include <stdint.h>

inline void copy_if(uint32_t *to, const uint32_t *from, uint32_t mask) {
  for (int i = 0; i < 8; i++)
    to[i] ^= mask & (to[i] ^ from[i]);
}

extern "C" void lookup(uint32_t *to, const uint32_t table[4][8], uint32_t secret) {
  for (uint32_t i = 0; i < 4; i++)
    copy_if(to, table[i], -(uint32_t)(i == secret));
}
