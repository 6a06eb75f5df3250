// The class of an object is known, so a helper's virtual calls become stores.
#include "best.h"

struct Sink {
  virtual void put(uint8_t byte) = 0;
};
struct Sum : Sink {
  uint32_t total = 0;
  void put(uint8_t byte) override { total += byte; }
};
struct Parity : Sink {
  uint8_t bits = 0;
  void put(uint8_t byte) override { bits ^= byte; }
};
inline INLINED void feed(Sink &sink, const uint8_t *data, size_t length) {
  while (length--)
    sink.put(*data++);
}
uint32_t sum_of(const uint8_t *data, size_t length) {
  Sum sum;
  feed(sum, data, length);
  return sum.total;
}
uint8_t parity_of(const uint8_t *data, size_t length) {
  Parity parity;
  feed(parity, data, length);
  return parity.bits;
}
