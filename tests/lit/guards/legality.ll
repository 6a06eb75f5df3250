; A call that may not be duplicated stays in one place, whatever the policy says.
; RUN: %advise -ounce-lift-guards=replaceable -ounce-policy=always -inline-threshold=-100 -pass-remarks-missed=inline -S %s 2>%t | FileCheck %s
; RUN: FileCheck %s --check-prefix=REMARK <%t
; REMARK: 'unique' not inlined into 'caller' {{.*}} guard legality
; CHECK-LABEL: define void @caller(
; CHECK-NEXT:  call void @unique()
; CHECK-NOT:   call void @ordinary()
declare void @work()
declare void @barrier() noduplicate

define void @unique() minsize {
  call void @work()
  call void @work()
  call void @barrier()
  ret void
}

define void @ordinary() minsize {
  call void @work()
  call void @work()
  ret void
}

define void @caller() minsize {
  call void @unique()
  call void @ordinary()
  ret void
}
