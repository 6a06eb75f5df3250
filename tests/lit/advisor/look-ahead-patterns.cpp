// Looking ahead sees a loop that constants run to its end, and a virtual call that becomes direct.
// The passes that run on the copies emit no remark.
// RUN: %clang %unplaced -c %s -o %t.o -mllvm -ounce-policy=random:1 -mllvm -ounce-log=%t.log -DLOOP
// RUN: ounce log %t.log | FileCheck %s --check-prefix=LOOP
// RUN: %clang %unplaced -c %s -o %t.o -mllvm -ounce-policy=random:1 -mllvm -ounce-log=%t.log
// RUN: ounce log %t.log | FileCheck %s --check-prefix=VIRTUAL
// RUN: rm -rf %t && mkdir -p %t/traces && cp %plugin %t/plugin.so
// RUN: echo '{"version":2,"policy":"never","trace":"traces","trace_features":true}' >%t/ounce-settings.json
// RUN: %stock -c %s -o %t.o -fpass-plugin=%t/plugin.so -DLOOP -Rpass=loop 2>&1 | count 0

#ifdef LOOP
// LOOP: "look_ahead_sites":1,{{.*}}"look_ahead_blocks":0,
int width(unsigned largest) {
  int bits = 0;
  for (; largest; largest /= 3)
    bits++;
  return bits;
}
int caller() { return width(500); }
#else
// VIRTUAL: "look_ahead_followers":{{[12]}},
struct Shape {
  virtual int scale(int) = 0;
};
struct Square : Shape {
  int scale(int by) override { return by * by + 3; }
};
int twice(Shape &shape, int by) { return shape.scale(by) + 1; }
int caller(int by) {
  Square square;
  return twice(square, by) * twice(square, 2);
}
#endif
