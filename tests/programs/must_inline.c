// This compiles only if the calls are inlined, as stock does, even where that costs bytes:
// always_inline, an asm "i" operand (also through a wrapper), and __builtin_constant_p guards.
int printf(const char *, ...);
void not_constant(void) __attribute__((error("the argument must be a constant")));
void never_defined(void);

static inline __attribute__((always_inline)) unsigned rotate(unsigned x, int by) {
  __asm__("roll %1, %0" : "+r"(x) : "i"(by));
  return x * x + (x >> 3) * 77 + x / 5;
}

static inline unsigned mix(unsigned x, int key) {
  __asm__("xorl %1, %0; addl $0x1234567, %0; imull $0x7654321, %0" : "+r"(x) : "i"(key));
  return x;
}

static inline unsigned mix_next(unsigned x, int key) { return mix(x, key + 1); }

static inline unsigned field(unsigned x, unsigned mask) {
  if (!__builtin_constant_p(mask))
    not_constant();
  return (x & mask) >> __builtin_ctz(mask);
}

static inline unsigned field_of_byte(unsigned x, int byte) { return field(x, 255u << 8 * byte); }

// No attribute and no builtin: only the link fails if this stays a call. The sizes in use leave
// a gap, or range propagation would remove the last call without any inlining.
static inline unsigned narrow(unsigned x, int size) {
  if (size == 1)
    return (unsigned char)x;
  if (size == 2)
    return (unsigned short)x;
  if (size == 4)
    return x;
  never_defined();
  return 0;
}

#define ROUND(n)                                                                                   \
  x = mix(rotate(x, n), 1000 * n);                                                                 \
  x = mix_next(x, 3000 * n);                                                                       \
  x += field(x, 15u << n) + field_of_byte(x, n % 4) + narrow(x, 1 << n % 3);

int main(int argc, char **argv) {
  unsigned x = argc;
  ROUND(1) ROUND(2) ROUND(3) ROUND(4) ROUND(5) ROUND(6) ROUND(7) ROUND(8) printf("%u\n", x);
}
