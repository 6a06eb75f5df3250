#include "board.h"

enum { START = 0x7e, ESCAPE = 0x7d, ESCAPE_MASK = 0x20 };

static uint16_t crc_update(uint16_t crc, uint8_t byte) {
  crc ^= (uint16_t)(byte << 8);
  for (int bit = 0; bit < 8; bit++)
    crc = (uint16_t)(crc & 0x8000 ? (crc << 1) ^ 0x1021 : crc << 1);
  return crc;
}

static void append(struct frame *frame, uint8_t byte) {
  if (frame->length < FRAME_CAPACITY)
    frame->bytes[frame->length++] = byte;
}

static void add_byte(struct frame *frame, uint8_t byte) {
  frame->checksum = crc_update(frame->checksum, byte);
  if (byte == START || byte == ESCAPE) {
    append(frame, ESCAPE);
    byte ^= ESCAPE_MASK;
  }
  append(frame, byte);
}

static void add_half(struct frame *frame, uint16_t half) {
  add_byte(frame, (uint8_t)(half >> 8));
  add_byte(frame, (uint8_t)half);
}

void frame_begin(struct frame *frame, uint8_t kind) {
  frame->length = 0;
  frame->checksum = 0xffff;
  append(frame, START);
  add_byte(frame, kind);
}

void frame_add_word(struct frame *frame, uint32_t word) {
  add_half(frame, (uint16_t)(word >> 16));
  add_half(frame, (uint16_t)word);
}

void frame_end(struct frame *frame) { add_half(frame, frame->checksum); }

bool frame_is_valid(const struct frame *frame) {
  uint16_t crc = 0xffff;
  for (uint32_t i = 1; i < frame->length; i++) {
    uint8_t byte = frame->bytes[i];
    crc = crc_update(crc, byte == ESCAPE ? frame->bytes[++i] ^ ESCAPE_MASK : byte);
  }
  return crc == 0;
}
