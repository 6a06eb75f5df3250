// always_inline functions that are large and much used, so that a call would be smaller, but that
// work only when inlined: no definition to call, an asm "i" operand behind a wrapper, the
// caller's return address, and a helper of code that must run from RAM.
int printf(const char *, ...);

#define FORCED inline __attribute__((always_inline))
#define WORK(x) (port = (port * 3 + (x)) ^ port >> 3, port = (port * 5 + (x)) ^ port >> 7)

volatile unsigned port = 3;

extern FORCED __attribute__((gnu_inline)) unsigned undefined_elsewhere(unsigned x) {
  return WORK(x);
}

static FORCED unsigned rotate(unsigned x, int by) {
  __asm__("roll %1, %0" : "+r"(x) : "i"(by));
  return x;
}
static FORCED unsigned stir(unsigned x, int by) { return rotate(WORK(x), by + 1); }

static FORCED void *called_from(void) {
  WORK(1);
  return __builtin_return_address(0);
}
__attribute__((noinline)) int sees_own_caller(void) {
  return (called_from() == __builtin_return_address(0)) + (called_from() == called_from());
}

static FORCED void pulse(unsigned x) { WORK(x); }
static FORCED void command(unsigned x) {
  pulse(x);
  pulse(x + 1);
}
__attribute__((section(".ramfunc"), noinline)) void erase(unsigned page) {
  command(page);
  command(page * 2);
}

#define ROUND(n)                                                                                   \
  x = stir(undefined_elsewhere(x), n);                                                             \
  command(x);

int main(int argc, char **argv) {
  unsigned x = argc;
  ROUND(1) ROUND(2) ROUND(3) ROUND(4) erase(x);
  printf("%u %u %d\n", x, port, sees_own_caller());
}
