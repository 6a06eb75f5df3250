// RUN: %always %s 2>&1 | FileCheck %s
// RUN: %always -mllvm -ounce-stack-growth=1000 %s 2>&1 | FileCheck %s --check-prefix=RAISED
// RUN: %never %s 2>&1 | FileCheck %s --check-prefix=NEVER
// CHECK-DAG: 'roomy' not inlined into 'caller' {{.*}} guard stack-growth
// CHECK-DAG: 'modest' inlined into 'caller'
// CHECK-DAG: 'roomy' not inlined into 'already_large' {{.*}} guard stack-growth
// CHECK-DAG: 'roomy' inlined into 'huge'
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
