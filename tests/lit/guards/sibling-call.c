// RUN: %always %unplaced %s 2>&1 | FileCheck %s
// CHECK-DAG: 'emit' not inlined into 'threaded' {{.*}} guard sibling-call
// CHECK-DAG: 'emit' not inlined into 'part_of_a_step' {{.*}} guard sibling-call
// CHECK-DAG: 'emit' inlined into 'plain'
typedef long Step(void *);
void sink(long *);
void emit(long x) { sink(&x), sink(&x), sink(&x); }
long threaded(Step **next) { return emit(1), (*next)(next + 1); }
static long part_of_a_step(long x) { return emit(x), x + 1; }
long step(Step **next) { return next[part_of_a_step((long)next)](next); }
long plain(long x) { return emit(x), x; }
