// RUN: %never %s 2>&1 | FileCheck %s
// RUN: %always %s 2>&1 | FileCheck %s --check-prefix=ALWAYS
// CHECK-DAG: 'inner' inlined into 'outer' {{.*}} guard section
// CHECK-DAG: 'outer' inlined into 'in_ram' {{.*}} guard section
// CHECK-DAG: 'other' not inlined into 'in_flash'
// ALWAYS: 'in_ram' not inlined into 'in_flash' {{.*}} guard section
volatile int port;
static void inner(void) { port = 1; }
static void outer(void) { inner(); }
static void other(void) { port = 2; }
__attribute__((section(".ramfunc"))) void in_ram(void) {
  for (outer(); port;)
    port = port * 3 + port / 5 + port % 7;
}
void in_flash(void) { in_ram(), other(); }
