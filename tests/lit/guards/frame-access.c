// Neither answer is overruled, since each would change whose return address is read.
// RUN: %always %unplaced %s 2>&1 | FileCheck %s --check-prefix=ALWAYS
// RUN: %never %unplaced %s 2>&1 | FileCheck %s --check-prefix=NEVER
// ALWAYS: 'large' not inlined into 'caller' {{.*}} guard frame-access
// NEVER-DAG: 'small' inlined into 'caller' {{.*}} guard frame-access
// NEVER-DAG: 'other' not inlined into 'caller'
void note(void *);
void *small(void) { return __builtin_return_address(0); }
void large(void) { note(__builtin_return_address(0)), note(0), note(0); }
void *other(char *p) { return p + 1; }
void caller(char *p) { large(), note(small()), note(other(p)); }
