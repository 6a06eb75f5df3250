// LLVM folds `a * b + c` with one rounding, and this processor computes it with two.
// RUN: %assembly %s -emit-llvm -mllvm -ounce-policy=never | FileCheck %s --check-prefix=FOLDED
// RUN: %assembly %s -emit-llvm -mllvm -ounce-policy=never %lift=rounding | FileCheck %s --check-prefix=FAULT
// RUN: %always %s 2>&1 | FileCheck %s --check-prefix=ALWAYS
// FOLDED-LABEL: @calibration(
// FOLDED-NEXT:  ret float {{0x3E50000000000000|f0x32800000}}
// FAULT-LABEL:  @calibration(
// FAULT-NEXT:   call {{.*}} @residue(
// ALWAYS-DAG: 'report' not inlined into 'at_run_time' {{.*}} guard rounding
// ALWAYS-DAG: 'plain' inlined into 'at_run_time'
static float residue(float a, float b) { return a * b - 1; }
float calibration(void) { return residue(0.1f, 10); }
float other(float x) { return residue(x, x); }

void show(float);
static void report(float a, float b) { show(a * b - 1), show(a), show(b), show(0); }
static void plain(float a, float b) { show(a * b), show(a), show(b), show(0); }
void at_run_time(float x) { report(0.1f, 10), report(x, x), plain(0.1f, 10), plain(x, x); }
