// RUN: %always %unplaced %s 2>&1 | FileCheck %s
// CHECK-DAG: 'own' not inlined into 'job' {{.*}} guard thread-local
// CHECK-DAG: 'error' not inlined into 'job' {{.*}} guard thread-local
// CHECK-DAG: 'shared' inlined into 'job'
void flush(int *), yield(void);
__attribute__((const)) int *__errno_location(void);
__thread int mine;
int ours;
void own(void) { flush(&mine), flush(&mine), flush(&mine); }
void error(void) { flush(__errno_location()), flush(0), flush(0); }
void shared(void) { flush(&ours), flush(&ours), flush(&ours); }
void job(void) { own(), error(), shared(), yield(), own(), error(); }
