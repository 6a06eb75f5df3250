// Self recursion, mutual recursion, and a cycle of twelve in which each member calls three others.
// The inliner must not unroll the cycles, and the results must not change.
int printf(const char *, ...);

static unsigned fib(unsigned n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }

static int is_odd(unsigned n);
static int is_even(unsigned n) { return n == 0 ? 1 : is_odd(n - 1); }
static int is_odd(unsigned n) { return n == 0 ? 0 : is_even(n - 1); }

typedef unsigned Node(int);
static Node a, b, c, d, e, f, g, h, i, j, k, l;
#define NODE(name, x, y, z)                                                                        \
  static unsigned name(int n) {                                                                    \
    return n <= 0 ? __COUNTER__ : x(n - 1) + 3 * (y(n - 2) ^ z(n - 3));                            \
  }
NODE(a, b, d, h)
NODE(b, c, e, i)
NODE(c, d, f, j)
NODE(d, e, g, k)
NODE(e, f, h, l)
NODE(f, g, i, a)
NODE(g, h, j, b)
NODE(h, i, k, c)
NODE(i, j, l, d)
NODE(j, k, a, e)
NODE(k, l, b, f)
NODE(l, a, c, g)

int main(int argc, char **argv) {
  printf("%u %d %u\n", fib(argc + 19), is_even(argc + 100), a(argc + 14));
}
