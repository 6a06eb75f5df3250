// Trials find a choice after inlining and one before it, say nothing, and ignore -g.
// RUN: %choices %lift=closed-form -mllvm -ounce-passes=measure %s 2>&1 | FileCheck %s
// RUN: %choices %lift=closed-form -mllvm -ounce-passes=measure --target=thumbv7em-none-eabi %s 2>&1 | FileCheck %s
// RUN: %clang -mllvm -ounce-passes=measure -c %s -o %t.o 2>&1 | count 0
// RUN: %clang -mllvm -ounce-passes=measure -g -c %s -o %t.g.o
// RUN: llvm-strip --strip-all %t.o %t.g.o && cmp %t.o %t.g.o
// CHECK-DAG: 'ruler' gets the passes: {{.*}}skip-lsr{{.*}} decided by measurement
// CHECK-DAG: 'pyramid' gets the passes: {{.*}}skip-indvars{{.*}} decided by measurement
void draw(int, int, int, int);
void ruler(int from, int to) {
  for (int i = from; i != to; i++)
    draw(i * 8 + 3, i * 4 + 1, i * 2, i * 16);
}
unsigned pyramid(unsigned n) {
  unsigned sum = 0;
  for (unsigned i = 0; i < n; i++)
    sum += i * i * i;
  return sum;
}

// A trial keeps what an alias or a table of labels names.
void also_ruler(int, int) __attribute__((alias("ruler")));
int jumps(int to) {
  static void *const labels[] = {&&one, &&two};
  goto *labels[to];
one:
  return 1;
two:
  return 2;
}
