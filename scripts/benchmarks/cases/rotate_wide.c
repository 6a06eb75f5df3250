// Shifts of two words by a variable amount are long, and LLVM takes them for short.
#include "best.h"

#ifdef __SIZEOF_INT128__
typedef unsigned __int128 pair;
#else
typedef uint64_t pair;
#endif
static inline CALLED pair field(pair bits, unsigned low, unsigned high) {
  return bits << high >> (low + high);
}
void report(pair value);
void report_id(const pair *frame, unsigned low, unsigned high) {
  report(field(frame[0], low, high));
}
void report_both(const pair *frame, const uint8_t *layout) {
  report(field(frame[1], layout[0], layout[1]));
  report(field(frame[2], layout[2], layout[3]));
}
