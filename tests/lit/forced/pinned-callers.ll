; Callers that must keep the inlining do, to any depth, and hold no other caller back.
; RUN: %opt -ounce-always-inline=weigh -ounce-policy=never %for-size -S %s | FileCheck %s
target triple = "x86_64-unknown-linux-gnu"

@port = global i32 0

define internal void @inner() alwaysinline {
  store volatile i32 1, ptr @port
  ret void
}

define internal void @outer() alwaysinline {
  call void @inner()
  ret void
}

define internal void @never() noinline minsize {
  store volatile i32 2, ptr @port
  ret void
}

; CHECK-LABEL: define void @small(
; CHECK-NEXT:  call {{.*}} @outer()
; CHECK-NEXT:  call {{.*}} @never()
define void @small() minsize {
  call void @outer()
  call void @never()
  ret void
}

; CHECK-LABEL: define void @fast(
; CHECK-NEXT:  store volatile i32 1
define void @fast() {
  call void @outer()
  ret void
}

; CHECK-LABEL: define void @in_ram(
; CHECK-NEXT:  store volatile i32 1
define void @in_ram() minsize section ".ramfunc" {
  call void @outer()
  ret void
}

; CHECK-LABEL: define void @handler(
; CHECK-NEXT:  store volatile i32 1
define void @handler() minsize "interrupt"="machine" {
  call void @outer()
  ret void
}
