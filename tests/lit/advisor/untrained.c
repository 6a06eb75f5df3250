// On a target that the embedded model has never seen, LLVM's advice stands.
// RUN: %remarks --target=powerpc64-linux-gnu %s 2>&1 | FileCheck %s
// RUN: %remarks --target=x86_64-apple-macos %s 2>&1 | FileCheck %s
// RUN: %remarks --target=aarch64-pc-windows-msvc %s 2>&1 | FileCheck %s
// RUN: %stock --target=powerpc64-linux-gnu -c %s -o %t.stock
// RUN: %clang --target=powerpc64-linux-gnu -c %s -o %t.ours && cmp %t.stock %t.ours
// RUN: %remarks %s 2>&1 | FileCheck %s --check-prefix=TRAINED
// CHECK: decided by LLVM, as the model is not trained for this build
// TRAINED: decided by {{the model|measurement}}
void work(int);
static void shared(int x) { work(x), work(x * 3); }
void caller(int x) { shared(x), shared(-x); }
