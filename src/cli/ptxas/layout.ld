/* The compiler's code and tables get a huge page of their own, away from the start-up code that asks for it. */
SECTIONS {
  .compiler ALIGN(0x200000) : {
    compiler_start = .;
    *libws_*.a:*(.rodata .rodata.*)
    *libws_*.a:*(.text .text.*)
    . = ALIGN(0x200000);
    compiler_end = .;
  }
} INSERT AFTER .bss;
