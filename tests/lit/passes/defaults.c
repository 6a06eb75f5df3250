// RUN: %choices %s 2>&1 | FileCheck %s --check-prefix=MODEL
// RUN: %choices -mllvm -ounce-policy=never -mllvm -ounce-passes=predict %s 2>&1 | FileCheck %s --check-prefix=MODEL
// MODEL: 'sum' gets the passes: {{.*}} decided by the model

// Each way to ask for a baseline leaves the passes alone.
// RUN: %stock -c %s -o %t.stock
// RUN: printf 'ounce-decisions 1\nbase stock\n' >%t
// RUN: %clang -c %s -o %t.o -mllvm -ounce-decisions=%t && cmp %t.o %t.stock
// RUN: %clang -c %s -o %t.o -mllvm -ounce-policy=stock && cmp %t.o %t.stock
// RUN: %clang -c %s -o %t.o -mllvm -ounce-mode=development && cmp %t.o %t.stock
// RUN: %clang -c %s -o %t.o -mllvm -ounce-passes=stock && cmp %t.o %t.stock

// RUN: not %clang -c %s -o %t.o -mllvm -ounce-passes=all 2>&1 | FileCheck %s --check-prefix=TYPO
// TYPO: 'all' is no value for -ounce-passes: expected predict, measure, stock
void draw(int, int, int, int);
void sum(int from, int to) {
  for (int i = from; i != to; i++)
    draw(i * 8 + 3, i * 4 + 1, i * 2, i * 16);
}
