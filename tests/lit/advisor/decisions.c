// RUN: printf 'ounce-decisions 1\nbase stock\ninline large file=advisor/decisions.c\nkeep tiny\n' >%t
// RUN: printf 'inline other_file file=other/decisions.c\ninline stale fingerprint=00000001\n' >>%t
// RUN: printf 'inline with_asm\nstock hands_*\n' >>%t
// RUN: %always -mllvm -ounce-decisions=%t %s 2>&1 | FileCheck %s
// CHECK-DAG: 'large' inlined into 'caller' {{.*}} decided by the decisions file
// CHECK-DAG: 'tiny' not inlined into 'caller' {{.*}} decided by the decisions file
// CHECK-DAG: 'other_file' not inlined into 'caller' {{.*}} decided by LLVM, as the decisions file asks
// CHECK-DAG: 'stale' not inlined into 'caller'
// CHECK-DAG: 'with_asm' not inlined into 'caller' {{.*}} guard inline-asm
// CHECK-DAG: 'tiny' inlined into 'hands_off'
// CHECK-DAG: 'large' not inlined into 'hands_off'
void work(int);
volatile int port;
static void tiny(void) { port = 0; }
static void large(void) { work(1), work(2), work(3); }
static void other_file(void) { work(4), work(5), work(6); }
static void stale(void) { work(7), work(8), work(9); }
static void with_asm(void) {
  work(1), work(3), work(5);
  __asm__("nop");
}
void caller(void) { tiny(), large(), other_file(), stale(), with_asm(); }
void hands_off(void) { tiny(), large(), other_file(), stale(), with_asm(), large(); }
