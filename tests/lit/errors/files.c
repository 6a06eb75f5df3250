// A file that cannot be used is a compiler error that names it, never a silent fallback.
// RUN: rm -rf %t.missing && printf 'not a model' >%t.onnx && printf 'ounce-decisions 1\ninlin f\n' >%t.txt
// RUN: not %clang -c %s -o %t.o -mllvm -ounce-model=%t.missing 2>&1 | FileCheck %s --check-prefix=POLICY
// RUN: not %clang -c %s -o %t.o -mllvm -ounce-size-model=%t.onnx 2>&1 | FileCheck %s --check-prefix=SIZE
// RUN: not %clang -c %s -o %t.o -mllvm -ounce-decisions=%t.missing 2>&1 | FileCheck %s --check-prefix=MISSING
// RUN: not %clang -c %s -o %t.o -w -mllvm -ounce-decisions=%t.txt 2>&1 | FileCheck %s --check-prefix=TYPO
// RUN: not %clang -c %s -o %t.o -mllvm -ounce-log=%t.missing/log 2>&1 | FileCheck %s --check-prefix=LOG
// RUN: not %clang -c %s -o %t.o -mllvm -ounce-mode=fast 2>&1 | FileCheck %s --check-prefix=MODE
// RUN: %stock -S -emit-llvm %s -o %t.ll
// RUN: not %advise -ml-inliner-model-under-training=%t.missing -disable-output %t.ll 2>&1 | FileCheck %s --check-prefix=POLICY
// POLICY: error: ounce: cannot use the policy '{{.*}}.missing': No such file
// SIZE: error: ounce: cannot use the size model '{{.*}}.onnx': it is not a whole ONNX model
// MISSING: error: ounce: cannot use the decisions file '{{.*}}.missing': No such file
// TYPO: error: ounce: cannot use the decisions file '{{.*}}.txt': line 2: expected inline, keep
// LOG: error: ounce: cannot write '{{.*}}.missing/log'
// MODE: error: ounce: 'fast' is no value for -ounce-mode: expected release, development or off
int identity(int x) { return x; }
