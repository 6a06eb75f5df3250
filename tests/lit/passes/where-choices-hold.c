// A remark claims a choice only where the back end follows it.
// RUN: printf 'ounce-decisions 2\npasses ruler skip-lsr\n' >%t
// RUN: %choices %s -mllvm -ounce-decisions=%t 2>&1 | FileCheck %s
// RUN: %choices %s -mllvm -ounce-decisions=%t -flto=full -ffat-lto-objects 2>&1 | FileCheck %s
// RUN: %choices %s -mllvm -ounce-decisions=%t -flto=thin -ffat-lto-objects 2>&1 | FileCheck %s
// RUN: %choices %s -mllvm -ounce-decisions=%t -flto=full 2>&1 | count 0
// RUN: %choices %s -Xclang -mllvm -Xclang -ounce-decisions=%t -fembed-bitcode 2>&1 | count 0
// CHECK: 'ruler' gets the passes: skip-lsr
void draw(int, int);
void ruler(int from, int to) {
  for (int i = from; i != to; i++)
    draw(i * 8 + 3, i * 4 + 1);
}
