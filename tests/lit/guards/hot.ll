; RUN: %advise -ounce-lift-guards=replaceable -ounce-policy=never -pass-remarks=inline -pass-remarks-missed=inline -disable-output %s 2>&1 | FileCheck %s
; CHECK-DAG: 'tiny' inlined into 'marked' {{.*}} guard hot
; CHECK-DAG: 'tiny' inlined into 'counted' {{.*}} guard hot
; CHECK-DAG: 'other' not inlined into 'rare'
target triple = "x86_64-unknown-linux-gnu"

define i32 @tiny(i32 %x) minsize {
  ret i32 %x
}
define i32 @other(i32 %x) minsize {
  ret i32 %x
}
define i32 @marked(i32 %x) minsize hot {
  %y = call i32 @tiny(i32 %x)
  ret i32 %y
}
define i32 @counted(i32 %x) minsize !prof !{!"function_entry_count", i64 1000} {
  %y = call i32 @tiny(i32 %x)
  ret i32 %y
}
define i32 @rare(i32 %x) minsize !prof !{!"function_entry_count", i64 5} {
  %y = call i32 @other(i32 %x)
  ret i32 %y
}

!llvm.module.flags = !{!0}
!0 = !{i32 1, !"ProfileSummary", !{!{!"ProfileFormat", !"InstrProf"}, !{!"TotalCount", i64 1005}, !{!"MaxCount", i64 1000}, !{!"MaxInternalCount", i64 1}, !{!"MaxFunctionCount", i64 1000}, !{!"NumCounts", i64 2}, !{!"NumFunctions", i64 2}, !{!"DetailedSummary", !1}}}
!1 = !{!{i32 10000, i64 1000, i32 1}, !{i32 990000, i64 1000, i32 1}, !{i32 999999, i64 1, i32 2}}
