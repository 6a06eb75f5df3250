// RUN: %always %unplaced -fstack-protector-strong %s 2>&1 | FileCheck %s
// RUN: %never %unplaced -fstack-protector-strong %s 2>&1 | FileCheck %s --check-prefix=NEVER
// CHECK-DAG: 'banner' not inlined into 'unchecked' {{.*}} guard stack-protector
// CHECK-DAG: 'banner' inlined into 'checked'
// NEVER: 'set' inlined into 'in_registers' {{.*}} guard stack-protector
void fill(char *);
volatile int port;
void banner(void) {
  char id[16];
  fill(id), fill(id), fill(id);
}
void unchecked(void) { banner(), port = 1; }
void checked(void) {
  char own[8];
  fill(own), banner(), port = 1;
}

void set(int *out) { *out = port; }
int in_registers(void) {
  int value;
  return set(&value), value;
}
