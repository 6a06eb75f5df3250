// A vector is passed in other registers when the features differ.
// RUN: %weigh -Wno-psabi %s 2>&1 | FileCheck %s
// CHECK-DAG: 'doubled' is released
// CHECK-DAG: 'doubled' stays always_inline in 'with_avx', kept by the guard target-features
// CHECK-DAG: 'doubled' not inlined into 'plain'
// CHECK-DAG: 'same_features' not inlined into 'with_avx'
#define FORCED static inline __attribute__((always_inline))
#define AVX __attribute__((target("avx2")))
typedef int Lanes __attribute__((vector_size(16)));
FORCED Lanes doubled(Lanes v) { return v + v; }
AVX FORCED Lanes same_features(Lanes v) { return __builtin_ia32_phaddd128(v, v); }
AVX Lanes with_avx(Lanes v) { return same_features(doubled(v)); }
Lanes plain(Lanes v) { return doubled(v); }
