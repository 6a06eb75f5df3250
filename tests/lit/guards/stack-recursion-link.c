// A trial does not run a link's own passes, so there it cannot vouch for a large recursive frame.
// RUN: clang --target=x86_64-linux-gnu -Oz -fPIC -flto -c %s -o %t.o
// DEFINE: %{link} = ld.lld -shared %t.o -o %t.so --load-pass-plugin=%plugin -mllvm=-load=%plugin \
// DEFINE:   -mllvm -ounce-policy=always -mllvm -pass-remarks=inline \
// DEFINE:   -mllvm -pass-remarks-missed=inline
// RUN: %{link} 2>&1 | FileCheck %s
// RUN: %{link} %lift=stack-growth 2>&1 | FileCheck %s --check-prefix=FAULT
// CHECK: 'report' not inlined into 'descend' {{.*}} guard stack-growth
// FAULT: 'report' inlined into 'descend'
void print(int), format(char *);
static void report(void) { print(1), print(2), print(3), print(4), print(5); }
void descend(int levels) {
  char text[400];
  if (levels)
    report(), format(text), descend(levels - 1), report(), print(6);
}
