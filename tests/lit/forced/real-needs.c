// A copy behind a branch that folds might need `memcpy`. Whether stock's code does too decides it.
// RUN: %weigh %cortex %s -DCOPIES 2>&1 | FileCheck %s --check-prefix=NEEDED
// RUN: %weigh %cortex %s 2>&1 | FileCheck %s --check-prefix=FOLDED
// RUN: llvm-nm --undefined-only %t.o | not grep mem
// NEEDED-DAG: 'unpack' is released from always_inline
// FOLDED: 'unpack' stays always_inline, kept by the guard extra-symbol
static inline __attribute__((always_inline)) unsigned unpack(char *to, const char *from,
                                                             unsigned size, int has_history) {
  unsigned word;
  __builtin_memcpy(&word, from, 4);
  if (has_history)
    __builtin_memcpy(to, from, size);
  return word + size;
}
unsigned plain(char *to, const char *from, unsigned size) { return unpack(to, from, size, 0); }
#ifdef COPIES
unsigned streamed(char *to, const char *from, unsigned size) { return unpack(to, from, size, 1); }
#endif

// Assembly that only computes makes no driver of its caller, and other assembly does.
// NEEDED-DAG: 'reversed' is released from always_inline
// NEEDED-DAG: 'masked' stays always_inline, kept by the guard driver-code
static inline __attribute__((always_inline)) unsigned reversed(unsigned x) {
  __asm__("rbit %0, %1" : "=r"(x) : "r"(x));
  return x;
}
static inline __attribute__((always_inline)) unsigned masked(unsigned x) {
  __asm__("mrs %0, primask" : "=r"(x));
  return x;
}
unsigned code(unsigned x) { return reversed(x); }
unsigned state(unsigned x) { return masked(x); }
