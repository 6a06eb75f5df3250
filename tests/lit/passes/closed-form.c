// Stock computes the count at once. A choice may not make that take linear time.
// RUN: printf 'ounce-decisions 2\npasses sevens skip-indvars\n' >%t
// RUN: %assembly %s -emit-llvm -mllvm -ounce-passes=measure | not grep phi
// RUN: %assembly %s -emit-llvm -mllvm -ounce-decisions=%t | not grep phi
// RUN: %assembly %s -emit-llvm -mllvm -ounce-decisions=%t %lift=closed-form | grep phi
// It may where the result takes a routine.
// RUN: %assembly %s --target=thumbv6m-none-eabi -mllvm -ounce-decisions=%t | not grep aeabi_uldivmod
// RUN: %assembly %s --target=thumbv6m-none-eabi -mllvm -ounce-passes=stock | grep aeabi_uldivmod
unsigned long long sevens(unsigned long long left) {
  unsigned long long count = 0;
  for (; left >= 7; left -= 7)
    count++;
  return count;
}
