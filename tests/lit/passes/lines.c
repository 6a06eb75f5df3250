// A line gives one function what LLVM's own flag gives all, and leaves its neighbours as stock's.
// The back end does not say whose loop it works on, so the function's place must not matter.
// RUN: %stock -S %s -o - | sed -n '/^second:/,/func_end/p' >%t.stock
// RUN: %stock -S %s -o - -mllvm -disable-lsr | sed -n '/^second:/,/func_end/p' >%t.flag
// RUN: not cmp %t.stock %t.flag

// RUN: printf 'ounce-decisions 2\nbase stock\npasses second skip-lsr\n' >%t
// RUN: %clang -S %s -o - -mllvm -ounce-decisions=%t | sed -n '/^second:/,/func_end/p' | diff - %t.flag
// RUN: %clang -S %s -o - -mllvm -ounce-decisions=%t -mllvm -ounce-passes=stock | sed -n '/^second:/,/func_end/p' | diff - %t.stock

// RUN: printf 'ounce-decisions 2\nbase stock\npasses first skip-lsr\npasses third skip-lsr\n' >%t
// RUN: echo 'passes second skip-lsr fingerprint=1' >>%t
// RUN: %clang -S %s -o - -mllvm -ounce-decisions=%t | sed -n '/^second:/,/func_end/p' | diff - %t.stock

// The gate that was there is still asked.
// RUN: %clang -c %s -o %t.o -mllvm -ounce-decisions=%t -mllvm -opt-bisect-limit=-1 2>&1 | FileCheck %s
// CHECK: BISECT: running pass {{.*}} Loop Strength Reduction
void draw(int, int, int, int);
#define RULER(name)                                                                                \
  void name(int from, int to) {                                                                    \
    for (int i = from; i != to; i++)                                                               \
      draw(i * 8 + 3, i * 4 + 1, i * 2, i * 16);                                                   \
  }
RULER(first)
void without_loop(void) {}
RULER(second)
RULER(third)
