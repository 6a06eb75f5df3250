#include "board.h"

static void put(char c) { *(volatile uint32_t *)0x4000c000 = (uint8_t)c; }

static char digit(uint32_t value, uint32_t base) {
  uint32_t last = value % base;
  return (char)(last < 10 ? '0' + last : 'a' + last - 10);
}

static void put_number(uint32_t value, uint32_t base, int width) {
  char digits[10];
  int count = 0;
  do {
    digits[count++] = digit(value, base);
    value /= base;
  } while (value || count < width);
  while (count)
    put(digits[--count]);
}

void print_text(const char *text) {
  while (*text)
    put(*text++);
}

void print_field(const char *name, uint32_t value) {
  print_text(name);
  put('=');
  put_number(value, 10, 1);
  put('\n');
}

void print_frame(const struct frame *frame) {
  for (uint32_t i = 0; i < frame->length; i++)
    put_number(frame->bytes[i], 16, 2);
  put('\n');
}
