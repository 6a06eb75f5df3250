// RUN: %always %unplaced %s 2>&1 | FileCheck %s
// CHECK: 'bulky' inlined into 'caller'
// CHECK: 'bulky' not inlined into 'caller' {{.*}} guard caller-growth
volatile int port;
#define TEN(x) x, x, x, x, x, x, x, x, x, x
void bulky(void) { TEN((TEN(port = 1))); }
void caller(void) { TEN(bulky()); }
