#include "board.h"

enum reply { ACCEPTED, VERSION };

static void send(struct frame *frame, enum reply reply) {
  frame_begin(frame, (uint8_t)reply);
  if (reply == VERSION) {
    frame_add_word(frame, 0x00017e02);
    frame_add_word(frame, FRAME_CAPACITY);
    frame_end(frame);
    print_field("valid", frame_is_valid(frame));
  }
  print_frame(frame);
}

int main(void) {
  struct frame frame;
  send(&frame, VERSION);
  send(&frame, ACCEPTED);
  return 0;
}
