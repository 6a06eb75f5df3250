// One caller has all the calls, so no sample fits the module's budget. So much is at stake that
// the trial runs anyway.
// RUN: %remarks %s 2>&1 | FileCheck %s
// CHECK: 'send' not inlined into 'greet' {{.*}} decided by measurement
volatile unsigned port[4];
static inline void send(int x) { port[0] = x, port[1] = x + 1, port[2] = port[3], port[3] = 3; }
#define FOUR(x) send(x), send(x + 1), send(x + 2), send(x + 3)
#define SIXTEEN(x) FOUR(x), FOUR(x + 4), FOUR(x + 8), FOUR(x + 12)
#define SIXTY_FOUR(x) SIXTEEN(x), SIXTEEN(x + 16), SIXTEEN(x + 32), SIXTEEN(x + 48)
void greet(void) { SIXTY_FOUR(0), SIXTY_FOUR(64); }
