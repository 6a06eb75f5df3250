// What works only when inlined stays forced, and so do the wrappers that it needs.
// RUN: %weigh %s 2>&1 | FileCheck %s
// CHECK-DAG: 'rotate' stays always_inline, kept by the guard asm-immediate
// CHECK-DAG: 'passes_on' stays always_inline, kept by the guard asm-immediate
// CHECK-DAG: 'computes' stays always_inline, kept by the guard asm-immediate
// CHECK-DAG: 'supplies' is released
// CHECK-DAG: 'gnu' stays always_inline, kept by the guard no-definition
// CHECK-DAG: 'stack' stays always_inline, kept by the guard frame-access
// CHECK-DAG: 'around_stack' stays always_inline, kept by the guard frame-access
// CHECK-DAG: 'fortified' stays always_inline, kept by the guard constant-query
// CHECK-DAG: 'sized' stays always_inline, kept by the guard folding-call
// CHECK-DAG: 'checked' is released
#define FORCED inline __attribute__((always_inline))
void bad_size(int), present(int), checked_copy(char *, long);
static FORCED int rotate(int x, int by) {
  __asm__("roll %1, %0" : "+r"(x) : "i"(by));
  return x;
}
static FORCED int computes(int n) { return n + 1; }
static FORCED int passes_on(int x, int by) { return rotate(x, computes(by)); }
static FORCED int supplies(int x) { return passes_on(x, 3); }
extern FORCED __attribute__((gnu_inline)) int gnu(int x) { return x * 3; }
static FORCED long stack(void) {
  long pointer;
  __asm__ volatile("mov %%rsp, %0" : "=r"(pointer));
  return pointer;
}
static FORCED long around_stack(void) { return stack() + 1; }
static FORCED void fortified(char *to) { checked_copy(to, __builtin_object_size(to, 0)); }
static FORCED void sized(int size) {
  if (size == 3)
    bad_size(size);
}
static FORCED void checked(int size) {
  if (size == 3)
    present(size);
}
long caller(int x, char *to) {
  fortified(to), sized(2), sized(4), checked(2), checked(4), present(x);
  return supplies(x) + passes_on(x, 5) + gnu(x) + around_stack();
}
