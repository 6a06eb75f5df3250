// Debug information must not change a single decision: the code is the same with and without -g,
// and the debug information verifies. Bodies come in many sizes so that some sit near a threshold.
int printf(const char *, ...);

struct Span {
  unsigned low, high;
};
static volatile unsigned port = 5;

static struct Span span(unsigned a, unsigned b) {
  struct Span s = {a < b ? a : b, a < b ? b : a};
  return s;
}
static unsigned width(struct Span s) {
  unsigned low = s.low, high = s.high;
  return high - low;
}
__attribute__((nodebug)) static unsigned hidden(unsigned x) { return width(span(x, port)); }

// Many variables and no instructions: only debug information makes this one look large.
#define COPY                                                                                       \
  {                                                                                                \
    unsigned a = x, b = a, c = b, d = c;                                                           \
  again:                                                                                           \
    x = d;                                                                                         \
  }
static unsigned wordy(unsigned x) {
  {
    __label__ again;
    COPY
  }
  {
    __label__ again;
    COPY
  }
  return x;
}

#define S1(n)                                                                                      \
  {                                                                                                \
    unsigned t = wordy(x) * n;                                                                     \
    x = t ^ port;                                                                                  \
  }
#define S2(n)                                                                                      \
  S1(n) {                                                                                          \
    unsigned u = x >> 2;                                                                           \
    x += u;                                                                                        \
  }
#define S3(n)                                                                                      \
  S2(n) if (x & y) {                                                                               \
    unsigned v = hidden(x);                                                                        \
    x -= v;                                                                                        \
  }
#define S4(n) S3(n) for (unsigned i = 0; i < y; i++) S1(n)
#define BODY(name, S, n)                                                                           \
  static unsigned name(unsigned x, unsigned y) { S(n) return x; }
#define FAMILY(p, n) BODY(p##1, S1, n) BODY(p##2, S2, n) BODY(p##3, S3, n) BODY(p##4, S4, n)
FAMILY(once, 3)
FAMILY(twice, 5)
FAMILY(often, 7)

#define USE(p, y) x = p##4(p##3(p##2(p##1(x, y), y), y), y);

int main(int argc, char **argv) {
  unsigned x = argc;
  USE(once, argc)
  USE(twice, 0)
  USE(twice, argc)
  USE(often, 0)
  USE(often, 1)
  USE(often, argc)
  USE(often, 4)
  printf("%u\n", width(span(x, hidden(argc))));
}
