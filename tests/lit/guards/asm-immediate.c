// RUN: %never %s 2>&1 | FileCheck %s
// CHECK-DAG: 'rotate' inlined into 'wrapper' {{.*}} guard asm-immediate
// CHECK-DAG: 'wrapper' inlined into 'caller' {{.*}} guard asm-immediate
// CHECK-DAG: 'twice' inlined into 'caller' {{.*}} guard asm-immediate
// CHECK-DAG: 'in_register' not inlined into 'caller'
static int rotate(int x, int by) {
  __asm__("roll %1, %0" : "+r"(x) : "I"(by));
  return x;
}
static int in_register(int x, int by) {
  __asm__("addl %1, %0" : "+r"(x) : "r"(by));
  return x;
}
static int wrapper(int x, int by) { return rotate(x, by + 1); }
static int twice(int n) { return 2 * n; }
int caller(int x) { return wrapper(x, twice(1)) + wrapper(x, twice(3)) + in_register(x, x); }
