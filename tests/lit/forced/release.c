// By default the attribute is obeyed. Weighed, the function is an ordinary one, built for size.
// RUN: %clang -S -emit-llvm -o - %s | FileCheck %s --check-prefix=KEEP
// RUN: %clang -S -emit-llvm -o - -mllvm -ounce-always-inline=weigh -mllvm -ounce-policy=stock %s | FileCheck %s
// RUN: %weigh %s 2>&1 | FileCheck %s --check-prefix=REMARK
// KEEP-NOT: @large
// CHECK: call {{.*}} @large(
// CHECK: define internal {{.*}} @large({{.*}} [[ATTRIBUTES:#[0-9]+]]
// CHECK: attributes [[ATTRIBUTES]] = { {{.*}}minsize
// REMARK: 'large' is released from always_inline
void work(int);
static inline __attribute__((always_inline)) void large(int x) {
  work(x), work(x + 1), work(x * 3);
}
void caller(int x) { large(x), large(-x); }
