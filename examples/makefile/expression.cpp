#include "expression.h"

namespace {
int precedence(char sign) { return sign == '*' ? 2 : sign == '(' ? 0 : 1; }

bool reduce(Stack<char> &signs, Stack<long> &values) {
  char sign;
  long left, right;
  if (!signs.pop(sign) || !values.pop(right) || !values.pop(left))
    return false;
  return values.push(sign == '+' ? left + right : sign == '-' ? left - right : left * right);
}

bool reduceFrom(int level, Stack<char> &signs, Stack<long> &values) {
  while (signs.topIs([&](const char &sign) { return precedence(sign) >= level; }))
    if (!reduce(signs, values))
      return false;
  return true;
}

long readNumber(const char *&text) {
  long number = 0;
  while (*text >= '0' && *text <= '9')
    number = number * 10 + (*text++ - '0');
  return number;
}
} // namespace

bool evaluate(const char *text, long &result) {
  Stack<char> signs;
  Stack<long> values;
  for (bool isValid = true; *text;) {
    char next = *text;
    if (next >= '0' && next <= '9')
      isValid = values.push(readNumber(text));
    else if (++text; next == '(')
      isValid = signs.push(next);
    else if (next == ')')
      isValid = reduceFrom(1, signs, values) && signs.pop(next);
    else if (next == '+' || next == '-' || next == '*')
      isValid = reduceFrom(precedence(next), signs, values) && signs.push(next);
    else
      isValid = next == ' ';
    if (!isValid)
      return false;
  }
  return reduceFrom(1, signs, values) && signs < 1 && values.pop(result) && values < 1;
}
