// RUN: printf 'ounce-decisions 3\nbase stock\npasses dispatch true-weights\n' >%t
// RUN: printf 'passes field copy-to-uses\n' >>%t
// RUN: printf 'passes energy unroll-short-loops\npasses rounds unroll-short-loops\n' >>%t
// RUN: printf 'passes asked_to_stay unroll-short-loops\n' >>%t
// RUN: %assembly %s -emit-llvm -mllvm -ounce-decisions=%t | FileCheck %s

// CHECK-LABEL: @dispatch(
// CHECK: br i1 {{.*}}, !prof [[EXPECTED:![0-9]+]]
// CHECK: br i1 {{.*}}, !prof [[SKEWED:![0-9]+]]
void refuse(void), retry(void);
int dispatch(int *status, int code) {
  if (__builtin_expect(code < 0, 0))
    refuse();
  if (*status)
    retry();
  return code;
}

// CHECK-LABEL: @field(
// CHECK-COUNT-2: getelementptr
// CHECK-NOT: getelementptr
void field(int *record) {
  if (record[5])
    retry(), record[5] = 0;
}

// CHECK-LABEL: @energy(
// CHECK-NOT: {{alloca|br }}
int energy(const short *raw, int bias) {
  int centred[3], sum = 0;
  for (int i = 0; i < 3; i++)
    centred[i] = raw[i] - bias;
  for (int i = 0; i < 3; i++)
    sum += centred[i] * centred[i];
  return sum;
}

// CHECK-LABEL: @asked_to_stay(
// CHECK: br i1
int asked_to_stay(const short *raw) {
  int sum = 0;
#pragma nounroll
  for (int i = 0; i < 3; i++)
    sum += raw[i];
  return sum;
}

// Unrolled, the products would be constants, which LLVM rounds in its own way.
// CHECK-LABEL: @rounds(
// CHECK: br i1
float rounds(void) {
  static const float gains[] = {0.1f, 0.7f, 1.3f};
  float sum = 0;
  for (int i = 0; i < 3; i++)
    sum += gains[i] * gains[i];
  return sum;
}

// CHECK-DAG: [[EXPECTED]] = !{!"branch_weights", {{.*}}i32 2000
// CHECK-DAG: [[SKEWED]] = !{!"branch_weights", i32 3, i32 1}
