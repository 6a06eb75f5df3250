// RUN: printf 'ounce-decisions 1\ntarget thumbv7em-unknown-none-eabi\n' >%t
// RUN: %clang -Werror -c %s -o %t.o -mllvm -ounce-decisions=%t 2>&1 | FileCheck %s
// RUN: %clang --target=thumbv7em-unknown-none-eabi -c %s -o %t.o -mllvm -ounce-decisions=%t 2>&1 | count 0
// RUN: printf 'ounce-decisions 1\nllvm 3\n' >%t
// RUN: %clang -c %s -o %t.o -mllvm -ounce-decisions=%t 2>&1 | FileCheck %s --check-prefix=OLD
// CHECK: warning: ounce: the decisions file was tuned for thumbv7em-unknown-none-eabi, and this build is for x86_64
// OLD: tuned for LLVM 3, and this build is for LLVM
void function(void) {}
