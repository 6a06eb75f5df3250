#include "expression.h"

#include <stdio.h>

int main(int count, char **arguments) {
  long result;
  if (count != 2 || !evaluate(arguments[1], result)) {
    fputs("usage: calculator '2 * (3 + 4)'\n", stderr);
    return 1;
  }
  printf("%ld\n", result);
}
