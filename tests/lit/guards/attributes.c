// Each of these puts code at the entry of a function, which a hook that opts out must not reach.
// DEFINE: %{check} = 2>&1 | FileCheck %s
// RUN: %never %s -pg -mfentry -DOPT_OUT=no_instrument_function %{check}
// RUN: %never %s -fpatchable-function-entry=4 '-DOPT_OUT=patchable_function_entry(0)' %{check}
// RUN: %never %s -fsplit-stack -DOPT_OUT=no_split_stack %{check}
// RUN: %never %s -fxray-instrument -DOPT_OUT=xray_never_instrument %{check}
// So does a convention that is not on the list.
// RUN: %never %s -DOPT_OUT=preserve_all %{check}
// RUN: %never %s -pg -mfentry -DOPT_OUT=no_instrument_function %lift=attributes %{check} --check-prefix=FAULT
// CHECK: 'count' inlined into 'hook' {{.*}} guard attributes
// FAULT: 'count' not inlined into 'hook'
int events;
static void count(void) { events++; }
__attribute__((OPT_OUT)) void hook(void) { count(); }
void traced(void) { count(); }
