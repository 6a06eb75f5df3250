// RUN: printf 'ounce-decisions 2\nstock handed_*\n' >%t
// RUN: printf 'passes %%s skip-lsr,skip-codegen-prepare\n' plain hot placed handed_back threaded >>%t
// RUN: %choices -mllvm -ounce-decisions=%t %s 2>&1 | FileCheck %s --implicit-check-not=remark:
// CHECK-DAG: remark: 'plain' gets the passes: skip-lsr,skip-codegen-prepare [ounce: decided by the decisions file]
// CHECK-DAG: remark: 'hot' gets the passes: stock {{.*}} guard hot
// CHECK-DAG: remark: 'placed' gets the passes: stock {{.*}} guard section
// CHECK-DAG: remark: 'handed_back' gets the passes: stock {{.*}} as the decisions file asks
// CHECK-DAG: remark: 'threaded' gets the passes: skip-lsr [ounce: decided by the decisions file]
int more(int);
#define LOOP                                                                                       \
  for (int i = 0; more(3 * i); i++) {                                                              \
  }
void plain(void) { LOOP }
__attribute__((hot)) void hot(void) { LOOP }
__attribute__((section(".ram"))) void placed(void) { LOOP }
void handed_back(void) { LOOP }
int threaded(int (*next)(void)) { LOOP return next(); }
__attribute__((optnone, noinline)) void not_minsize(void) { LOOP }
