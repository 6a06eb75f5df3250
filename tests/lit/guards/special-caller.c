// RUN: %never %unplaced --target=riscv32 %s 2>&1 | FileCheck %s
// CHECK-DAG: 'acknowledge' inlined into 'handler' {{.*}} guard special-caller
// CHECK-DAG: 'clear' inlined into 'memset' {{.*}} guard special-caller
// CHECK-DAG: 'other' not inlined into 'ordinary'
volatile int port;
static void acknowledge(void) { port = 1; }
static void other(void) { port = 2; }
__attribute__((interrupt)) void handler(void) { acknowledge(); }
void ordinary(void) { other(); }

static void clear(volatile char *p, int value, unsigned size) {
  while (size--)
    *p++ = value;
}
void *memset(void *p, int value, unsigned size) { return clear(p, value, size), p; }
