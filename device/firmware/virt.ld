/* QEMU's RISC-V `virt` board, started without a BIOS. */
ENTRY(_start)
SECTIONS {
  . = 0x80000000;
  .text : { KEEP(*(.text.start)) *(.text .text.*) }
  .rodata : { *(.rodata .rodata.* .srodata .srodata.*) }
  .data : { *(.data .data.* .sdata .sdata.*) }
  .bss : { *(.bss .bss.* .sbss .sbss.*) }
  _stack_bottom = ALIGN(16);
  _stack_top = _stack_bottom + 128K;
}
