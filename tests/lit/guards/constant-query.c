// RUN: %never %s 2>&1 | FileCheck %s
// CHECK-DAG: 'is_known' inlined into 'caller' {{.*}} guard constant-query
// CHECK-DAG: 'room_after' inlined into 'caller' {{.*}} guard constant-query
// CHECK-DAG: 'asks_of_port' not inlined into 'caller'
volatile int port;
char small[8], large[40];
static int is_known(int x) { return __builtin_constant_p(x); }
static long room(char *p) { return __builtin_object_size(p, 0); }
static long room_after(char *p) { return room(p + 1); }
static int asks_of_port(void) { return is_known(port) + port; }
long caller(int x) {
  return is_known(x) + is_known(1) + room_after(small) + room_after(large) + asks_of_port();
}
