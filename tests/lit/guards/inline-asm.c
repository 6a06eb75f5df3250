// RUN: %always %unplaced %s 2>&1 | FileCheck %s
// CHECK-DAG: 'labelled' not inlined into 'caller' {{.*}} guard inline-asm
// CHECK-DAG: 'plain' inlined into 'caller'
void work(int);
void labelled(void) {
  work(1), work(2), work(3);
  __asm__ volatile("only_once: nop");
}
void plain(void) { work(1), work(2), work(3); }
void caller(void) { labelled(), plain(); }
