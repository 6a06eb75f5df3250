// Looking ahead touches only copies. With features traced it runs at every call, and the policy
// follows LLVM, so the module must come out as stock's does, with its uses in the same order.
// RUN: rm -rf %t && mkdir -p %t/traces && cp %plugin %t/plugin.so
// RUN: echo '{"version":2,"policy":"stock","trace":"traces","trace_features":true}' >%t/ounce-settings.json
// RUN: %stock -c -emit-llvm -Xclang -disable-llvm-passes %s -o %t/in.bc
// RUN: opt %for-size -S -preserve-ll-uselistorder %t/in.bc -o %t/stock.ll
// RUN: opt -load-pass-plugin=%t/plugin.so %for-size -S -preserve-ll-uselistorder %t/in.bc -o %t/ours.ll
// RUN: diff %t/stock.ll %t/ours.ll
// RUN: FileCheck %s <%t/ours.ll

// It did run: only the copies show that a call with a constant adds less than ten bytes.
// RUN: cat %t/traces/*.inliner | FileCheck %s --check-prefix=TRACE
// CHECK-COUNT-3: call {{.*}} @_Z8dispatchPKi
// TRACE: "site_bytes":{{-?[0-9]\.[0-9]+}},
void a(), b(), c(), d();
static const int modes[] = {2, 0, 3};
inline void dispatch(const int *mode) {
  if (*mode == 0)
    a();
  if (*mode == 1)
    b();
  if (*mode == 2)
    c();
  if (*mode == 3)
    d();
}
void first() { dispatch(modes), dispatch(modes + 1); }
void second() { dispatch(modes + 2); }
