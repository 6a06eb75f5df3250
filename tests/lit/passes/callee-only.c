// A choice that is an attribute does not reach the caller that LLVM inlines the function into.
// RUN: printf 'ounce-decisions 2\nbase stock\npasses fallback no-lookup-tables\n' >%t
// RUN: %assembly %s -mllvm -ounce-decisions=%t | grep JTI
// RUN: %assembly %s -mllvm -ounce-decisions=%t -flto -emit-llvm | not grep no-jump-tables
// RUN: printf 'passes run no-lookup-tables\n' >>%t
// RUN: %assembly %s -mllvm -ounce-decisions=%t | not grep JTI
int add(void), negate(void), load(void), store(void), jump(void), halt(void);
static int fallback(int code) { return code * 5; }
int run(int code) {
  switch (code) {
  case 0:
    return add();
  case 1:
    return negate();
  case 2:
    return load();
  case 3:
    return store();
  case 4:
    return jump();
  case 5:
    return halt();
  }
  return fallback(code);
}
