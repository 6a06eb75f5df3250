// `--wrap` reaches the calls that stock keeps, and no others.
// RUN: %always %s 2>&1 | FileCheck %s
// RUN: %never %s 2>&1 | FileCheck %s
// RUN: %always %s %lift=replaceable 2>&1 | FileCheck %s --check-prefix=FAULT
// RUN: %always %s 2>&1 | FileCheck %s --check-prefix=LOCAL
// CHECK-DAG: 'read_clock' not inlined into 'uptime' {{.*}} guard replaceable
// CHECK-DAG: 'scale' inlined into 'uptime' {{.*}} guard replaceable
// FAULT: 'read_clock' inlined into 'uptime'
// LOCAL: 'settle' inlined into 'uptime'
int bus(int);
int read_clock(void) { return bus(0) + bus(1) + bus(2); }
int scale(int ticks) { return ticks * 3; }
static void settle(void) { bus(3), bus(4), bus(5); }
int uptime(void) { return settle(), settle(), scale(read_clock()); }
