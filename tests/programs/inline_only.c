// More code that relies on stock's inlining: a C99 inline function with no external definition,
// asm constraints other than "i" that need a constant, a `warning` function under -Werror, and
// the object size on which _FORTIFY_SOURCE rests.
// FLAGS: -Werror
int printf(const char *, ...);
void reserved_pin(void) __attribute__((warning("pin 7 is reserved")));

volatile unsigned port = 3;

inline unsigned sample(unsigned x) { return x + port; }

static inline unsigned rotate(unsigned x, int by) {
  __asm__("roll %1, %0" : "+r"(x) : "I"(by));
  return x;
}
static inline unsigned toggle(unsigned x, int by) {
  __asm__("xorl %1, %0" : "+r"(x) : "n"(by));
  return x;
}

static inline void select_pin(int pin) {
  if (pin == 7)
    reserved_pin();
  port = pin;
}

static inline long room(const void *p) { return __builtin_object_size(p, 0); }
char small[8], large[40];

#define ROUND(n)                                                                                   \
  select_pin(5 * n);                                                                               \
  x = toggle(rotate(sample(x), n), 1000 * n);

int main(int argc, char **argv) {
  unsigned x = argc;
  ROUND(1)
  ROUND(2) ROUND(3) ROUND(4) ROUND(5) ROUND(6) printf("%u %ld %ld\n", x, room(small), room(large));
}
