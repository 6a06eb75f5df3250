// Inlining `digits` folds away one call to `dump`, and LLVM would then inline the other.
// RUN: %always %s -fstack-usage 2>/dev/null && FileCheck %s <%t.su
// RUN: %always %s %cortex -fstack-usage 2>/dev/null && FileCheck %s <%t.su
// RUN: %always %s -fstack-usage %lift=stack-growth 2>/dev/null && FileCheck %s --check-prefix=FAULT <%t.su
// CHECK: serve {{[0-9]?[0-9]}} static
// FAULT: serve {{40[0-9][0-9]|41[0-9][0-9]}} static
void format(char *), send(void);
int is_faulty;
static void dump(void) {
  char text[4096];
  format(text), format(text + 1), format(text + 2);
}
static int digits(unsigned x) {
  int count = 0;
  for (; x; x /= 10)
    count++;
  return count;
}
int width(unsigned x) { return digits(x); }
void check(void) {
  if (digits(42) > 5)
    dump();
}
void serve(void) {
  if (is_faulty)
    dump();
  send(), is_faulty = 0;
}
