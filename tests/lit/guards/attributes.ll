; An attribute or an intrinsic that is not on the list leaves calls and passes to LLVM.
; RUN: %opt %for-size -ounce-policy=never -ounce-passes=random:1 -pass-remarks='inline|ounce' -pass-remarks-missed='inline|ounce' -disable-output %s 2>&1 | FileCheck %s
; CHECK-DAG: 'in_odd' inlined into 'odd' {{.*}} guard attributes
; CHECK-DAG: 'is_odd' inlined into 'plain' {{.*}} guard attributes
; CHECK-DAG: 'is_plain' not inlined into 'plain'
; CHECK-DAG: 'odd' gets the passes: stock {{.*}} guard attributes
target triple = "x86_64-unknown-linux-gnu"

@events = global i32 0

define internal void @in_odd() minsize {
  store i32 1, ptr @events
  ret void
}
define internal void @is_odd() minsize "from-a-later-llvm" {
  store i32 2, ptr @events
  ret void
}
define internal void @is_plain() minsize {
  store i32 3, ptr @events
  ret void
}
define void @odd() minsize "from-a-later-llvm" {
  call void @in_odd()
  ret void
}
define void @plain() minsize {
  call void @is_odd()
  call void @is_plain()
  ret void
}
