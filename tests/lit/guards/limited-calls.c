// RUN: %weigh --target=bpf %s 2>&1 | FileCheck %s
// CHECK-DAG: 'forced' stays always_inline, kept by the guard limited-calls
// CHECK-DAG: 'six' inlined into 'caller' {{.*}} guard limited-calls
volatile long port;
static inline __attribute__((always_inline)) void forced(long x) { port = x; }
static void six(long a, long b, long c, long d, long e, long f) { port = a + b + c + d + e + f; }
void caller(void) { forced(port), six(port, port, port, port, port, port); }
