; No back end can compile this, but `opt` runs none, so only the trial finds out.
; RUN: %opt %for-size -disable-output %s
; RUN: not %opt %for-size -ounce-passes=measure -disable-output %s 2>&1 | FileCheck %s -DKIND=error
; RUN: env OUNCE_STRICT= %opt %for-size -ounce-passes=measure -disable-output %s 2>&1 | FileCheck %s -DKIND=warning
; CHECK: [[KIND]]: ounce: {{.*}}a trial compile failed
target triple = "x86_64-unknown-linux-gnu"

define void @impossible(i32 %x) minsize {
  call void asm sideeffect "", "i"(i32 7)
  call void asm sideeffect "", "{nowhere}"(i32 %x)
  ret void
}
