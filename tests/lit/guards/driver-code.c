// RUN: %never %cortex %s 2>&1 | FileCheck %s --check-prefix=NEVER
// RUN: %always %cortex %s 2>&1 | FileCheck %s --check-prefix=ALWAYS
// RUN: %assembly %cortex %s -mllvm -ounce-policy=never | FileCheck %s --check-prefix=CODE
// The setting lifts the guard, and hosted code never has it.
// RUN: %assembly %cortex %s -mllvm -ounce-policy=never -mllvm -ounce-driver-code=change | FileCheck %s --check-prefix=FAULT
// RUN: %always %cortex %s -mllvm -ounce-driver-code=change 2>&1 | FileCheck %s --check-prefix=MOVED
// RUN: %always %s 2>&1 | FileCheck %s --check-prefix=MOVED
// So does a line that the user wrote, for its callee alone.
// RUN: printf 'ounce-decisions 3\nkeep unlock\n' >%t
// RUN: %never %cortex %s -mllvm -ounce-decisions=%t 2>&1 | FileCheck %s --check-prefix=LINE
// LINE-DAG: 'unlock' not inlined into 'through_a_helper' {{.*}} decisions file
// LINE-DAG: 'next' inlined into 'through_a_helper' {{.*}} guard driver-code
#define BANK ((volatile unsigned *)0x40000000)
unsigned history[4];

// It runs before there is a stack, or while flash is shut, so it gains no call and no table.
// NEVER-DAG: 'opcode' inlined into 'bank_on' {{.*}} guard driver-code
// NEVER-DAG: 'unlock' inlined into 'through_a_helper' {{.*}} guard driver-code
// NEVER-DAG: 'next' inlined into 'through_a_helper' {{.*}} guard driver-code
// NEVER-DAG: 'remember' not inlined into 'ordinary'
// CODE-LABEL: bank_on:
// CODE-NOT:   {{push|bl|switch.table}}
// CODE:       bx lr
// FAULT-LABEL: bank_on:
// FAULT:       push
// FAULT:       bl opcode
// FAULT:       {{switch.table|tbb}}
static unsigned opcode(int step) {
  switch (step) {
  case 0:
    return 0x66;
  case 1:
    return 0x19;
  case 2:
    return 0xab;
  case 3:
    return 0x05;
  case 4:
    return 0xc7;
  }
  return 0;
}
void bank_on(void) { BANK[0] = opcode(1), BANK[1] = opcode(2); }
unsigned lookup(int step) { return opcode(step); }

static void unlock(void) { BANK[2] = 1; }
static unsigned next(unsigned x) { return x + 1; }
void through_a_helper(unsigned x) { unlock(), history[0] = next(x); }

static void remember(unsigned x) { history[1] = x; }
void ordinary(unsigned x) { remember(x), history[2] = x; }

// A script may put the first in RAM by its name. The second only reaches registers.
// ALWAYS-DAG: 'erase' not inlined into 'save' {{.*}} guard driver-code
// ALWAYS-DAG: 'configure' inlined into 'save'
// MOVED: 'erase' inlined into 'save'
static void erase(unsigned page) {
  BANK[3] = page, BANK[4] = BANK[5], BANK[6] = BANK[7];
  while (BANK[8] != page) {
  }
}
static void configure(unsigned x) {
  BANK[9] = x, BANK[10] = BANK[11] + x, BANK[12] = BANK[13] ^ x, BANK[14] = BANK[15] * x;
}
void save(unsigned page) { erase(page), erase(page + 1), configure(page), configure(page + 1); }
