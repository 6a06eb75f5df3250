// LLVM 18 writes this pragma as an attribute, and later versions as a section.
// RUN: %never %s 2>&1 | FileCheck %s
// RUN: %never %s %lift=section 2>&1 | FileCheck %s --check-prefix=FAULT
// CHECK: 'count' inlined into 'placed' {{.*}} guard section
// FAULT: 'count' not inlined into 'placed'
int events;
static void count(void) { events++; }
#pragma clang section text = ".ram"
void placed(void) { count(), count(); }
