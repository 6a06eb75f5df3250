// A cursor lives in registers only if all of its methods are inlined.
#include "best.h"

struct Cursor {
  uint8_t *at;
  size_t left;
  bool is_full = false;
  INLINED void byte(uint8_t value) {
    if (left) {
      *at++ = value;
      left--;
    } else
      is_full = true;
  }
  INLINED int finish(size_t capacity) const { return is_full ? -1 : int(capacity - left); }
};
int write_ack(uint8_t *out, uint8_t id) {
  Cursor cursor{out, 8};
  cursor.byte(6);
  cursor.byte(id);
  return cursor.finish(8);
}
int write_ping(uint8_t *out) {
  Cursor cursor{out, 4};
  cursor.byte(5);
  return cursor.finish(4);
}
