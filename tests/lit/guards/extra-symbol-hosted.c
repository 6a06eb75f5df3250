// Stock folds the calls to the maths library away, so the program links without `-lm`.
// RUN: %assembly %s -mllvm -ounce-policy=never | not grep cos
// RUN: %assembly %s -mllvm -ounce-policy=never %lift=extra-symbol,folding-call,rounding | grep cos
// A name that starts as Rust's do is no surer to have a definition.
// RUN: %assembly %s -mllvm -ounce-policy=never | not grep _Rotate
// RUN: %assembly %s -mllvm -ounce-policy=never %lift=no-definition,extra-symbol,folding-call | grep _Rotate
double cos(double), angle;
static double radians(double degrees) { return angle = degrees, degrees / 57.3; }
double first(void) { return cos(radians(10)); }
double second(void) { return cos(radians(20)); }

inline unsigned _Rotate(unsigned x) { return x << 1 | x >> 31; }
unsigned third(unsigned x) { return _Rotate(x); }
