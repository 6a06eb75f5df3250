; RUN: %opt -passes='print<ounce-size>' -disable-output %s 2>&1 | FileCheck %s
; CHECK:      empty: [[#EMPTY:]] bytes
; CHECK-NOT:  busy: [[#EMPTY]] bytes
; CHECK:      busy: {{[1-9][0-9]}} bytes
; CHECK-NOT:  work
target triple = "x86_64-linux-gnu"
declare void @work(i32)

define void @empty() minsize {
  ret void
}

define void @busy() minsize {
  call void @work(i32 1000)
  call void @work(i32 2000)
  call void @work(i32 3000)
  ret void
}
