// RUN: %always %unplaced %s 2>&1 | FileCheck %s
// CHECK-DAG: 'copy_if' not inlined into 'secret' {{.*}} guard constant-time
// CHECK-DAG: 'all_if_equal' not inlined into 'secret' {{.*}} guard constant-time
// CHECK-DAG: 'copy_if' inlined into 'fixed_bits'
void copy_if(unsigned *to, const unsigned *from, unsigned mask) {
  for (int i = 0; i < 8; i++)
    to[i] ^= mask & (to[i] ^ from[i]);
}
unsigned all_if_equal(const unsigned *a, const unsigned *b) {
  unsigned difference = 0;
  for (int i = 0; i < 8; i++)
    difference |= a[i] ^ b[i];
  return -(difference == 0);
}
void secret(unsigned *to, const unsigned *from) { copy_if(to, from, all_if_equal(to, from + 8)); }
void fixed_bits(unsigned *to, const unsigned *from) { copy_if(to, from, 0xff00); }
