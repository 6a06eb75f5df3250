// RUN: %always %unplaced %s 2>&1 | FileCheck %s
// RUN: %always %unplaced -mllvm -ounce-stack-growth=1000 %s 2>&1 | FileCheck %s --check-prefix=RAISED
// RUN: %never %unplaced %s 2>&1 | FileCheck %s --check-prefix=NEVER
// CHECK-DAG: 'roomy' not inlined into 'caller' {{.*}} guard stack-growth
// CHECK-DAG: 'modest' inlined into 'caller'
// CHECK-DAG: 'roomy' not inlined into 'already_large' {{.*}} guard stack-growth
// CHECK-DAG: 'roomy' inlined into 'huge'
// CHECK-DAG: 'checked' inlined into 'checks_twice'
// RAISED: 'roomy' inlined into 'caller'
// NEVER: 'first' inlined into 'in_registers' {{.*}} guard stack-growth
void fill(char *);
#define USE(bytes)                                                                                 \
  char buffer[bytes];                                                                              \
  fill(buffer), fill(buffer), fill(buffer)
void roomy(void) { USE(200); }
void modest(void) { USE(16); }
void caller(void) { roomy(), modest(); }
void already_large(void) { USE(1000), roomy(); }
void huge(void) { USE(4000), roomy(); }

void first(int *array, int value) { array[0] = value; }
int in_registers(int value) {
  int array[100];
  first(array, value);
  return array[0];
}

// Values that are live past a call that never returns need no saved registers.
_Noreturn void fail(void);
void checked(volatile long *v) {
  long a = v[0], b = v[1], c = v[2], d = v[3], e = v[4], f = v[5], g = v[6];
  if (a == b)
    fail();
  v[0] = g, v[1] = f, v[2] = e, v[3] = d, v[4] = c, v[5] = b, v[6] = a;
}
void checks_twice(long *v) { checked(v), checked(v); }
