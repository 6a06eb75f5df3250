// RUN: %weigh --target=aarch64-linux-gnu %s 2>&1 | FileCheck %s
// CHECK-DAG: 'enter' stays always_inline, kept by the guard kernel-entry
// CHECK-DAG: 'wrapper' stays always_inline, kept by the guard kernel-entry
// CHECK-DAG: 'fence' is released
// CHECK-DAG: 'unforced' inlined into 'caller' {{.*}} guard kernel-entry
#define FORCED static inline __attribute__((always_inline))
FORCED void enter(void) { __asm__ volatile("svc 0" ::: "memory"); }
FORCED void wrapper(void) { enter(); }
FORCED void fence(void) { __asm__ volatile("dmb ish" ::: "memory"); }
static void unforced(void) { enter(); }
void caller(void) { wrapper(), fence(), unforced(); }
