// Each call gets one remark, which says who decided and gives the estimate.
// RUN: %remarks %unplaced -mllvm -ounce-policy=never %s 2>&1 | FileCheck %s --implicit-check-not=remark:
// RUN: %clang %unplaced -c -o %t.o %s 2>&1 | count 0
// CHECK: remarks.c:[[@LINE+5]]:{{.*}} remark: 'tiny' not inlined into 'caller' because the call is kept (cost={{.*}}, threshold=5) [ounce: decided by a fixed policy; estimated {{[0-9]+}} bytes in the callee, {{[-+][0-9]+}} bytes if inlined everywhere]
// CHECK: remark: 'marked' not inlined into 'caller' because it should never be inlined {{.*}} decided by LLVM
volatile int port;
void tiny(void) { port = 1; }
__attribute__((noinline)) void marked(void) { port = 2; }
void caller(void) { tiny(), marked(); }
