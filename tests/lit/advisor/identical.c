// Off, outside -Oz and under LLVM's own advice, the object is stock's byte for byte.
// RUN: %stock -c %s -o %t.stock
// RUN: %clang -c %s -o %t.ours -mllvm -ounce-policy=always -mllvm -ounce-mode=off && cmp %t.stock %t.ours
// RUN: %clang -c %s -o %t.ours -mllvm -ounce-policy=stock && cmp %t.stock %t.ours
// RUN: %clang -c %s -o %t.ours -mllvm -ounce-mode=development && cmp %t.stock %t.ours
// RUN: %clang -c %s -o %t.ours -mllvm -ounce-policy=always && not cmp %t.stock %t.ours
// RUN: %stock -Os -flto -c %s -o %t.stock
// RUN: %clang -Os -flto -c %s -o %t.ours -mllvm -ounce-policy=always -mllvm -ounce-always-inline=weigh
// RUN: cmp %t.stock %t.ours
void work(int);
static inline __attribute__((always_inline)) void forced(int x) { work(x), work(-x); }
static void shared(int x) { forced(x), forced(x * 3), work(x / 5); }
void first(int x) { shared(x + 1); }
void second(int x) { shared(x + 2); }
