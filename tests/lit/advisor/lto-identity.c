// A line about a local still finds it in the link, after LTO has merged its file with others.
// RUN: printf 'ounce-decisions 1\nbase stock\ninline helper file=lto-identity.c stage=link\n' >%t
// RUN: %clang -flto -c %s -o %t.o -mllvm -ounce-decisions=%t
// RUN: llvm-dis %t.o -o - | sed 's/@helper/@helper.7/; s/^source_filename.*//' >%t.ll
// RUN: %opt -passes='lto<O2>' -ounce-decisions=%t -pass-remarks=inline -disable-output %t.ll 2>&1 | FileCheck %s
// An edit that only the link reads must still change the module, which the ThinLTO cache hashes.
// RUN: %clang -flto=thin -c %s -o %t.before -mllvm -ounce-decisions=%t
// RUN: echo 'keep caller stage=link' >>%t
// RUN: %clang -flto=thin -c %s -o %t.after -mllvm -ounce-decisions=%t && not cmp %t.before %t.after
// CHECK: 'helper.7' inlined into 'caller' {{.*}} decided by the decisions file
void work(int);
static void helper(int x) { work(x), work(x * 3), work(x / 5); }
void caller(int x) { helper(x), helper(-x); }
