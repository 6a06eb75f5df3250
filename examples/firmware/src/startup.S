// qemu starts with RAM cleared, and no variable has an initial value to copy.
  .syntax unified
  .thumb

  .section .vectors, "a"
  .word stack_top
  .word reset

  .section .text.reset, "ax"
  .global reset
  .type reset, %function
reset:
  bl main
  movs r0, #0x18 // SYS_EXIT
  ldr r1, =0x20026 // ADP_Stopped_ApplicationExit
  bkpt 0xab
