// The caller's own test makes a helper's checks dead.
#include "best.h"

[[noreturn]] void out_of_bounds(const char *file, int line, size_t index, size_t length);
struct Bytes {
  const uint8_t *data;
  size_t length;
  INLINED uint8_t at(size_t index) const {
    if (index >= length)
      out_of_bounds("bytes", 7, index, length);
    return data[index];
  }
};
uint32_t port_of(Bytes packet) { return packet.length < 4 ? 0 : packet.at(2) << 8 | packet.at(3); }
uint32_t version_of(Bytes packet) { return packet.length ? packet.at(0) >> 4 : 0; }
