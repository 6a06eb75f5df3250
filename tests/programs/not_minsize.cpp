// Outside -Oz the plugin must change nothing: at -O2 and -O0 the object is stock's byte for byte,
// also for a cold function, which is optimised for size without being minsize.
extern "C" int printf(const char *, ...);

static volatile unsigned port = 9;

template <int N> struct Ring {
  unsigned items[N] = {}, used = 0;
  void push(unsigned x) { items[used++ % N] = x; }
  template <class F> unsigned fold(F f) const {
    unsigned sum = 0;
    for (unsigned x : items)
      sum = f(sum, x);
    return sum;
  }
  ~Ring() { port = used; }
};

static unsigned middling(unsigned x) { return (x * 31 ^ port) + (x >> 3) * port + x / 7; }

#define FOUR(x) x x x x
unsigned bulky(unsigned x) { FOUR(FOUR(x = middling(x) + port;)) return x; }

[[gnu::always_inline]] inline unsigned forced(unsigned x) { return middling(x) + 1; }
[[gnu::cold]] unsigned rare(unsigned x) { return middling(x) * middling(x + 1) + bulky(x); }

int main(int argc, char **) {
  Ring<8> ring;
  for (int i = 0; i < 20 * argc; i++)
    ring.push(middling(i));
  ring.push(forced(argc));
  ring.push(bulky(argc) + bulky(3));
  if (argc > 1)
    ring.push(rare(argc));
  printf("%u\n", ring.fold([](unsigned a, unsigned b) { return a * 3 + middling(b); }));
}
