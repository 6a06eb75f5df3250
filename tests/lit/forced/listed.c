// A decisions file keeps one function forced, with its helpers, or a whole file.
// RUN: printf 'ounce-decisions 1\nforced hot\n' >%t.function
// RUN: printf 'ounce-decisions 1\nforced file=forced/list*.c\n' >%t.file
// RUN: %weigh -mllvm -ounce-decisions=%t.function %s 2>&1 | FileCheck %s
// RUN: %weigh -mllvm -ounce-decisions=%t.file %s 2>&1 | FileCheck %s --check-prefix=FILE --implicit-check-not=released
// CHECK-DAG: 'hot' stays always_inline, kept by the decisions file
// CHECK-DAG: 'helper' stays always_inline, kept by the decisions file
// CHECK-DAG: 'cold' is released
// FILE: 'cold' stays always_inline, kept by the decisions file
#define FORCED static inline __attribute__((always_inline))
volatile int port;
FORCED void helper(void) { port = 0; }
FORCED void hot(void) { port = 1, helper(); }
FORCED void cold(void) { port = 2; }
void caller(void) { hot(), cold(); }
