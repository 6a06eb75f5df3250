// With -DBEST, each case is built as someone who has measured it would have it.
#include <stddef.h>
#include <stdint.h>

#ifdef BEST
#define INLINED __attribute__((always_inline))
#define CALLED __attribute__((noinline))
#else
#define INLINED
#define CALLED
#endif
