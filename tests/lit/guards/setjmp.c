// Next to the `setjmp`, LLVM takes the store before the `longjmp` for a dead one.
// RUN: %assembly %s -emit-llvm -mllvm -ounce-policy=always | FileCheck %s
// RUN: %assembly %s -emit-llvm -mllvm -ounce-policy=always -fno-builtin | FileCheck %s
// RUN: %assembly %s -emit-llvm -mllvm -ounce-policy=always %lift=setjmp | not FileCheck %s
// CHECK: store i32 %{{.*}}, ptr %
#include <setjmp.h>
#include <stdlib.h>
jmp_buf recovery;
int step(int);
static void fail(int *status, int code) {
  *status = step(code), step(0), step(0), longjmp(recovery, 1);
}
int parse(void) {
  int *status = calloc(1, sizeof *status);
  if (setjmp(recovery))
    return *status;
  if (step(1))
    fail(status, 1);
  if (step(2))
    fail(status, 2);
  return 0;
}
