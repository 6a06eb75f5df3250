// Inlining a callee with a large array moves the array into a frame that lives longer, or into
// every level of a recursion. No frame may exceed stock's by more than max(64 bytes, 10%).
int printf(const char *, ...);

__attribute__((noinline)) unsigned fill(volatile char *buffer, unsigned size) {
  buffer[0] = size >> 8;
  buffer[size - 1] = 1;
  return buffer[0] + buffer[size - 1];
}

// Short bodies with two calls each: cheap in bytes, expensive in stack.
static unsigned left(void) {
  char b[2048];
  return fill(b, sizeof b) + fill(b, 9);
}
static unsigned right(void) {
  char b[3072];
  return fill(b, sizeof b) * fill(b, 7);
}
static unsigned modest(void) {
  char b[160];
  return fill(b, sizeof b) - fill(b, 5);
}

__attribute__((noinline)) unsigned siblings(void) { return left() + right(); }
__attribute__((noinline)) unsigned either(int x) { return x ? left() : right() + 1; }
__attribute__((noinline)) unsigned slight(int x) { return modest() + x; }
__attribute__((noinline)) unsigned slighter(int x) { return modest() ^ x; }

// A single call, so inlining saves bytes; 20,000 levels of it would need 160 MB of stack.
static unsigned leaf(void) {
  char b[8192];
  return fill(b, sizeof b);
}

__attribute__((noinline)) unsigned descend(unsigned depth) {
  if (depth == 0)
    return leaf();
  unsigned below = descend(depth - 1);
  return below * 3 ^ depth;
}

int main(int argc, char **argv) {
  printf("%u %u %u\n", siblings() + either(argc), slight(argc) + slighter(argc),
         descend(20000 * argc));
}
