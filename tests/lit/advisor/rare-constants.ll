; The C interface has no opcode for some constant expressions and values.
; RUN: %opt %for-size -ounce-policy=always -S %s | FileCheck %s
; CHECK: define {{.*}} @caller(
; CHECK-NOT: call {{.*}} @callee
target triple = "x86_64-unknown-linux-gnu"

declare void @take(ptr, ptr, i64)
declare void @far()

define linkonce_odr void @callee() minsize {
  call void @take(ptr dso_local_equivalent @far, ptr no_cfi @far, i64 ptrtoint (ptr @far to i64))
  call void @take(ptr poison, ptr addrspacecast (ptr addrspace(1) null to ptr), i64 xor (i64 ptrtoint (ptr @far to i64), i64 5))
  ret void
}

define void @caller() minsize {
  call void @callee()
  ret void
}
