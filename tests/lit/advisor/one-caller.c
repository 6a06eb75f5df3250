// RUN: printf 'ounce-decisions 1\nbase stock\ninline large caller=first\n' >%t
// RUN: printf 'keep tiny caller=first\ninline with_asm caller=first\n' >>%t
// RUN: printf 'inline large caller=hands_off\nstock hands_off\n' >>%t
// RUN: %always -mllvm -ounce-decisions=%t %s 2>&1 | FileCheck %s
// CHECK-DAG: 'large' inlined into 'first' {{.*}} decided by the decisions file
// CHECK-DAG: 'large' not inlined into 'second'
// CHECK-DAG: 'large' not inlined into 'hands_off'
// CHECK-DAG: 'tiny' not inlined into 'first' {{.*}} decided by the decisions file
// CHECK-DAG: 'tiny' inlined into 'second'
// CHECK-DAG: 'with_asm' not inlined into 'first' {{.*}} guard inline-asm
void work(int);
volatile int port;
static void tiny(void) { port = 0; }
static void large(void) { work(1), work(2), work(3); }
static void with_asm(void) {
  work(1), work(3), work(5);
  __asm__("nop");
}
void first(void) { tiny(), large(), with_asm(); }
void second(void) { tiny(), large(), with_asm(); }
void hands_off(void) { large(), with_asm(); }
