// The mask reaches the callee by reference, in a structure, or as a factor of 0 or 1.
// RUN: %always %s 2>&1 | FileCheck %s
// RUN: %always %s %lift=constant-time 2>&1 | FileCheck %s --check-prefix=FAULT
// CHECK-DAG: 'by_reference' not inlined into 'pick' {{.*}} guard constant-time
// CHECK-DAG: 'by_structure' not inlined into 'pick' {{.*}} guard constant-time
// CHECK-DAG: 'by_factor' not inlined into 'pick' {{.*}} guard constant-time
// FAULT-DAG: 'by_reference' inlined into 'pick'
// FAULT-DAG: 'by_structure' inlined into 'pick'
// FAULT-DAG: 'by_factor' inlined into 'pick'
struct Choice {
  long old_bits, new_bits;
};
#define BLEND(value)                                                                               \
  for (int i = 0; i < 16; i++)                                                                     \
  to[i] = (value), to[i + 16] += from[i + 16], to[i + 32] ^= from[i + 32]
extern "C" {
inline void by_reference(long *to, long *from, const long &mask) {
  BLEND((from[i] & mask) | (to[i] & ~mask));
}
inline void by_structure(long *to, long *from, const Choice &c) {
  BLEND((from[i] & c.new_bits) | (to[i] & c.old_bits));
}
inline void by_factor(long *to, long *from, long takes) {
  BLEND(from[i] * takes + to[i] * (1 - takes));
}
void pick(long *to, long *from, long key) {
  long takes = key == 3;
  by_reference(to, from, -takes), by_structure(to, from, {takes - 1, -takes}),
      by_factor(to, from, takes);
}
}
