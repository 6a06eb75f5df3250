#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { FRAME_CAPACITY = 48 };

// Bytes on the wire: a start byte, a kind, an escaped payload and a checksum.
struct frame {
  uint8_t bytes[FRAME_CAPACITY];
  uint32_t length;
  uint16_t checksum;
};

void frame_begin(struct frame *frame, uint8_t kind);
void frame_add_word(struct frame *frame, uint32_t word);
void frame_end(struct frame *frame);
bool frame_is_valid(const struct frame *frame);

void print_text(const char *text);
void print_field(const char *name, uint32_t value);
void print_frame(const struct frame *frame);
