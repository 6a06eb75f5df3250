// RUN: %never %unplaced --target=thumbv6m-none-eabi %s 2>&1 | FileCheck %s
// RUN: llvm-nm --undefined-only %t.o | FileCheck %s --check-prefix=SYMBOLS --implicit-check-not=U
// CHECK-DAG: 'ticks' inlined into 'wait' {{.*}} guard extra-symbol
// CHECK-DAG: 'looks_up' inlined into 'caller' {{.*}} guard extra-symbol
// CHECK-DAG: 'ratio' inlined into 'drops_result' {{.*}} guard extra-symbol
// CHECK-DAG: 'divides_anyway' not inlined into 'caller'
// SYMBOLS: U __aeabi_uidiv
// SYMBOLS: U missing
volatile unsigned port;
extern int missing[];
static unsigned ticks(double ms) { return ms * 32.768; }
static void wait(double ms) { port = ticks(ms); }
// Visible, so the object needs `missing`, but the link can drop it once no call is left.
void looks_up(int x) { port = x > 99 ? missing[x] : x; }
static void divides_anyway(void) { port = port / port; }
void caller(void) { wait(1.5), wait(2.5), looks_up(1), looks_up(2), divides_anyway(); }

static unsigned long long ratio(unsigned long long x) { return x / port; }
void drops_result(unsigned long long x) { ratio(x); }
