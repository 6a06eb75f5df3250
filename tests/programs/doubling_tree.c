// Each function calls the one below it twice, 30 deep: inlining all of it gives 2^30 copies.
// The output must stay small and the compile quick.
int printf(const char *, ...);

static volatile unsigned salt = 7;
static unsigned f0(unsigned x) { return x * 33 + salt; }

#define F(n, below)                                                                                \
  static unsigned f##n(unsigned x) { return f##below(f##below(x) + n); }
F(1, 0)
F(2, 1)
F(3, 2)
F(4, 3)
F(5, 4)
F(6, 5)
F(7, 6)
F(8, 7)
F(9, 8)
F(10, 9)
F(11, 10)
F(12, 11)
F(13, 12)
F(14, 13)
F(15, 14)
F(16, 15)
F(17, 16)
F(18, 17)
F(19, 18)
F(20, 19)
F(21, 20)
F(22, 21)
F(23, 22)
F(24, 23)
F(25, 24)
F(26, 25)
F(27, 26)
F(28, 27)
F(29, 28)
F(30, 29)

int main(int argc, char **argv) { printf("%u\n", argc > 1 ? f30(argc) : f12(argc)); }
