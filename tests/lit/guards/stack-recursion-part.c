// Once ounce has inlined `report` into `once`, LLVM would inline its last call. That adds nothing
// to the frame of `step`, but `step` ends up in a recursive function, where no trial can undo it.
// RUN: %always %s 2>&1 | FileCheck %s
// RUN: %always %s %lift=stack-growth 2>&1 | FileCheck %s --check-prefix=FAULT
// CHECK: 'report' inlined into 'once'
// CHECK: 'report' not inlined into 'step' {{.*}} guard stack-growth
// FAULT: 'report' inlined into 'step'
void print(int);
int depth;
static void report(void) { print(1), print(2), print(3), print(4); }
void once(void) { report(), depth = 0; }
static void step(void) { print(5), report(), print(6), print(7), print(8); }
void descend(int levels) {
  if (levels)
    step(), descend(levels - 1), depth++;
}
