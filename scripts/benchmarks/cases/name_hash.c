// A literal reaches a loop that hashes it.
#include "best.h"

static INLINED uint32_t hash(const char *name, size_t length) {
  uint32_t state = 2166136261u;
  for (size_t at = 0; at < length; at++)
    state = (state ^ (uint8_t)name[at]) * 16777619u;
  return state;
}
int setting(uint32_t key);
int volume(void) { return setting(hash("vol", 3)); }
int channel(void) { return setting(hash("chan", 4)); }
