// Constants reach a loop that then runs at compile time.
#include "best.h"

static INLINED unsigned bits_for(uint32_t largest) {
  unsigned bits = 0;
  for (; largest; largest >>= 1)
    bits++;
  return bits;
}
void put_bits(uint32_t value, unsigned count);
void put_time(uint32_t hour, uint32_t minute) {
  put_bits(hour, bits_for(23));
  put_bits(minute, bits_for(59));
}
void put_day(uint32_t day) { put_bits(day, bits_for(366)); }
