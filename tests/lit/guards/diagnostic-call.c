// RUN: %never -Werror %s 2>&1 | FileCheck %s
// CHECK-DAG: 'select_pin' inlined into 'caller' {{.*}} guard diagnostic-call
// CHECK-DAG: 'unchecked' not inlined into 'caller'
void reserved(void) __attribute__((error("pin 7 is reserved")));
volatile int port;
static void fail(void) { reserved(); }
static void select_pin(int pin) {
  if (pin == 7)
    fail();
  port = pin;
}
static void unchecked(int pin) { port = pin; }
void caller(void) { select_pin(5), select_pin(10), unchecked(5), unchecked(10); }
