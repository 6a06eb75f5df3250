// The models act on RISC-V 64. Its `target` stays that of the others, which stored models know.
// RUN: %remarks %unplaced --target=riscv64-unknown-elf %s -mllvm -ounce-log=%t.log 2>&1 | FileCheck %s
// RUN: ounce log %t.log | FileCheck %s --check-prefix=LOG
// RUN: %choices --target=riscv64-unknown-elf %s 2>&1 | FileCheck %s

// CHECK: decided by the model
// LOG: "target":5,"is_riscv64":1,
int scale(int x) { return x * 3 + 1; }
int caller(int x) { return scale(x) + scale(2); }
