// The buffer is within the limit for one frame, but every level of the recursion would have one.
// RUN: %always %s 2>&1 | FileCheck %s --check-prefixes=CHECK,HOSTED
// RUN: %always %s %cortex 2>&1 | FileCheck %s
// RUN: %always %s %lift=stack-growth 2>&1 | FileCheck %s --check-prefix=FAULT
// CHECK-DAG: 'label' not inlined into 'descend' {{.*}} guard stack-growth
// HOSTED-DAG: 'label' inlined into 'once'
// FAULT: 'label' inlined into 'descend'
void format(char *), print(char *);
int depth;
static void label(void) {
  char text[24];
  format(text), print(text), print(text + 1);
}
void descend(int levels) {
  if (levels)
    label(), descend(levels - 1), depth++;
}
void once(void) { label(), depth = 0; }
