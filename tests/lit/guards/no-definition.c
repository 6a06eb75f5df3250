// RUN: %never %unplaced %s 2>&1 | FileCheck %s
// CHECK-DAG: 'only_inline' inlined into 'caller' {{.*}} guard no-definition
// CHECK-DAG: 'defined' not inlined into 'caller'
inline int only_inline(int x) { return x + 1; }
extern inline int defined(int x) { return x + 2; }
int caller(int x) { return only_inline(x) * defined(x); }
