// RUN: printf 'ounce-decisions 3\npasses dispatch equal-weights,no-late-scheduling\n' >%t
// RUN: %assembly %s --target=thumbv7em-none-eabi -emit-llvm -mllvm -ounce-decisions=%t | FileCheck %s
// CHECK: br i1 {{.*}}, !prof [[EXPECTED:![0-9]+]]
// CHECK: br i1 {{.*}}, !prof [[EQUAL:![0-9]+]]
// CHECK: "target-features"="+armv7e-m,{{.*}},+disable-postra-scheduler"
// CHECK-DAG: [[EXPECTED]] = !{!"branch_weights", {{.*}}i32 2000
// CHECK-DAG: [[EQUAL]] = !{!"branch_weights", i32 1, i32 1}
void refuse(void), retry(void);
int dispatch(int *status, int code) {
  if (__builtin_expect(code < 0, 0))
    refuse();
  if (*status)
    retry();
  return code;
}
