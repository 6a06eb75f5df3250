// RUN: %never %s 2>&1 | FileCheck %s
// RUN: llvm-nm %t.o | FileCheck %s --check-prefix=SYMBOLS --implicit-check-not=missing
// CHECK-DAG: 'by_argument' inlined into 'caller' {{.*}} guard folding-call
// CHECK-DAG: 'width_of' inlined into 'by_result' {{.*}} guard folding-call
// CHECK-DAG: 'needed_anyway' not inlined into 'caller'
// SYMBOLS: U present
int missing_width(int), present(int);
void missing_size(void);
static int by_argument(int x, int size) {
  return size == 1 ? x : size == 4 ? -x : missing_width(x);
}
static int needed_anyway(int x, int size) { return size == 1 ? x : size == 4 ? -x : present(x); }
int caller(int x) {
  return by_argument(x, 1) * by_argument(x, 4) + needed_anyway(x, 1) * needed_anyway(x, 4) +
         present(0);
}

static int width_of(int bytes) { return 8 * bytes; }
void by_result(void) {
  if (width_of(1) == 16 || width_of(4) == 16)
    missing_size();
}
