; RUN: %advise -ounce-policy=stock -S %s | FileCheck %s --check-prefixes=CHECK,STOCK
; RUN: %advise -ounce-policy=single-use -S %s | FileCheck %s --check-prefixes=CHECK,SINGLE
; RUN: %advise -ounce-policy=never -S %s | FileCheck %s --check-prefixes=CHECK,NEVER
; RUN: %advise -ounce-policy=never -ounce-mode=off -S %s | FileCheck %s --check-prefixes=CHECK,STOCK
; RUN: %opt -passes=module-inline -ounce-policy=never -S %s | FileCheck %s --check-prefixes=CHECK,NEVER
declare void @work(i32)

@port = global i32 0

define linkonce_odr void @tiny() minsize {
  store i32 0, ptr @port
  ret void
}

define linkonce_odr void @once() minsize {
  call void @work(i32 1)
  call void @work(i32 2)
  call void @work(i32 3)
  ret void
}

; CHECK-LABEL: define void @caller(
; STOCK-NEXT:  store i32 0
; STOCK-NEXT:  call void @once()
; SINGLE-NEXT: store i32 0
; SINGLE-NEXT: call void @work(i32 1)
; NEVER-NEXT:  call void @tiny()
; NEVER-NEXT:  call void @once()
define void @caller() minsize {
  call void @tiny()
  call void @once()
  ret void
}

; CHECK-LABEL: define void @not_minsize(
; CHECK-NEXT:  store i32 0
define void @not_minsize() {
  call void @tiny()
  ret void
}
