// Looking ahead sees what folds away, and -g changes nothing in it. The random policy always asks.
// RUN: %clang %unplaced -c %s -o %t.o -mllvm -ounce-policy=random:1 -mllvm -ounce-log=%t.log
// RUN: ounce log %t.log | FileCheck %s
// RUN: %clang %unplaced -g -c %s -o %t.g.o -mllvm -ounce-policy=random:1
// RUN: llvm-strip --strip-all %t.o %t.g.o && cmp %t.o %t.g.o

// With the table's contents, three of the four calls in the copy fold away.
// CHECK: "look_ahead_sites":1,{{.*}}"look_ahead_calls":0,
void a(void), b(void), c(void), d(void);
static const int modes[] = {2, 0};
void dispatch(const int *mode) {
  if (*mode == 0)
    a();
  if (*mode == 1)
    b();
  if (*mode == 2)
    c();
  if (*mode == 3)
    d();
}
void caller(void) { dispatch(modes); }
