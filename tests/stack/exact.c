// Frames of many shapes, whose worst case is known and is reached by running `work`.

#define KEEP __attribute__((noinline))

volatile int port[8];

KEEP void fill(volatile char *bytes, int count) {
  while (count--)
    bytes[count] = 1;
}

// On x86-64 it lives in the red zone.
KEEP int leaf(int at) {
  volatile int words[24];
  for (int i = 0; i < 24; i++)
    words[i] = i;
  return words[at & 7];
}

// Too large for the immediate of one instruction.
KEEP int large(void) {
  char bytes[5000];
  fill(bytes, sizeof bytes);
  return leaf(bytes[9]) + 1;
}

KEEP int tail(int x) {
  port[0] = x;
  return large();
}

KEEP int many(int a, int b, int c, int d, int e, int f, int g, int h, int i, int j) {
  return tail(a + b + c + d + e) + f + g + h + i + j;
}

KEEP int variadic(int count, ...) {
  __builtin_va_list list;
  __builtin_va_start(list, count);
  int x = __builtin_va_arg(list, int);
  __builtin_va_end(list);
  return many(x, port[1], port[2], port[3], 4, 5, 6, 7, 8, port[4]) + count;
}

// The outliner takes what these have in common, the call included.
#define SIMILAR(name, n)                                                                           \
  KEEP int name(void) {                                                                            \
    port[1] = port[2] + 3, port[3] = port[4] ^ 5, port[5] = port[6] - 7;                           \
    return variadic(1, port[7]) + n;                                                               \
  }
SIMILAR(first, 1)
SIMILAR(second, 2)
SIMILAR(third, 3)

// The deep call is reached only through a jump table.
KEEP int choose(int which) {
  switch (which) {
  case 0:
    return leaf(1) + 1;
  case 1:
    return port[2] + 3;
  case 2:
    return port[5] * 7;
  case 3:
    return first() + second() + third();
  case 4:
    return leaf(4) - 2;
  case 5:
    return port[1] ^ 9;
  case 6:
    return port[6] << 2;
  }
  return 0;
}

int work(void) {
  port[0] = 3;
  return choose(port[0]) + 1;
}
