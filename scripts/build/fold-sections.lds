/* SPDX-License-Identifier: GPL-2.0-only */
/* g++ gives each template and inline function a section; the module loader wants few. */
SECTIONS {
	.text 0 : { *(.text .text._Z* .text.unlikely._Z*) }
	.rodata 0 : { *(.rodata .rodata._Z*) }
	.data 0 : { *(.data .data._Z*) }
	.bss 0 : { *(.bss .bss._Z*) }
}
