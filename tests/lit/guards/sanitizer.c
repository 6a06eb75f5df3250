// RUN: %never -fsanitize-coverage=trace-pc %s 2>&1 | FileCheck %s
// CHECK-DAG: 'inner' inlined into 'outer' {{.*}} guard sanitizer
// CHECK-DAG: 'outer' inlined into 'exempt' {{.*}} guard sanitizer
// CHECK-DAG: 'other' not inlined into 'covered'
static int inner(int *p) { return *p; }
static int outer(int *p) { return inner(p); }
static int other(int *p) { return *p; }
__attribute__((no_sanitize("coverage"))) int exempt(int *p) { return outer(p); }
int covered(int *p) { return other(p); }
