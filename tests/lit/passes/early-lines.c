// A line that skips one of the optimiser's loop passes reaches its function and no other, though
// LLVM 18 does not say whose loop it is, and the back end calls every loop "loop".
// RUN: %stock -S %s -o - | sed -n '/^loop:/,/func_end/p' >%t.stock
// RUN: printf 'ounce-decisions 2\nbase stock\npasses loop skip-licm,skip-machine-licm\n' >%t
// RUN: %clang -S %s -o - -mllvm -ounce-decisions=%t | sed -n '/^loop:/,/func_end/p' >%t.skipped
// RUN: not cmp %t.stock %t.skipped
// RUN: %clang -S %s -o - -mllvm -ounce-decisions=%t -fno-discard-value-names -fno-verbose-asm | FileCheck %s
// CHECK-LABEL: first:
// CHECK:       imull
// CHECK:       callq more
// CHECK-LABEL: loop:
// CHECK:       callq more
// CHECK:       imull
// CHECK-LABEL: third:
// CHECK:       imull
// CHECK:       callq more

// RUN: printf 'ounce-decisions 2\nbase stock\npasses first skip-licm,skip-machine-licm\npasses third skip-licm,skip-machine-licm\n' >%t
// RUN: %clang -S %s -o - -mllvm -ounce-decisions=%t | sed -n '/^loop:/,/func_end/p' | diff - %t.stock
int more(void);
void draw(int);
#define FRAME(name)                                                                                \
  void name(int width, int height) {                                                               \
    while (more())                                                                                 \
      draw(width * height);                                                                        \
  }
FRAME(first)
FRAME(loop)
FRAME(third)
