/* The code of the stopwatches. Each loads its index and goes on to the common part. That has a frame
 * of its own, so an exception or a backtrace passes through it as through any function. */
#include <cet.h>

#include "abi/stopwatch.h"

/* Below rbp lie the lap, the saved registers, and the copy of the stack's arguments. */
#define LAP -LAP_BYTES(%rbp)
#define SAVED(offset) (offset - LAP_BYTES - 192)(%rbp)
#define FRAME_BYTES (LAP_BYTES + 192 + 8 * STOPWATCH_WORDS)

.macro each_argument do
    .set .Loffset, 0
    .irp register, rdi, rsi, rdx, rcx, r8, r9, rax
    \do movq, \register, .Loffset
    .set .Loffset, .Loffset + 8
    .endr
    .irp i, 0, 1, 2, 3, 4, 5, 6, 7
    \do movups, xmm\i, (64+16*\i)
    .endr
.endm

.macro each_result do
    \do movq, rax, 0
    \do movq, rdx, 8
    \do movups, xmm0, 16
    \do movups, xmm1, 32
.endm

.macro save move, register, offset
    \move %\register, SAVED(\offset)
.endm

.macro restore move, register, offset
    \move SAVED(\offset), %\register
.endm

    .text
    .globl stopwatch_code
    .hidden stopwatch_code
    .type stopwatch_code, @function
    .balign STOPWATCH_BYTES
stopwatch_code:
    .cfi_startproc
    .set .Lindex, 0
    .rept STOPWATCHES
    _CET_ENDBR
    mov $.Lindex, %r11d
    jmp .Lcommon
    .set .Lindex, .Lindex + 1
    .org stopwatch_code + STOPWATCH_BYTES * .Lindex, 0xcc
    .endr

.Lcommon:
    push %rbp
    .cfi_def_cfa_offset 16
    .cfi_offset %rbp, -16
    mov %rsp, %rbp
    .cfi_def_cfa_register %rbp
    sub $FRAME_BYTES, %rsp
    and $-16, %rsp
    each_argument save
    lea LAP, %rdi
    mov %r11d, %esi
    lea 16(%rbp), %rdx
    call stopwatch_start
    mov %rax, %r11
    mov %rdx, %rcx
    lea 16(%rbp), %rsi
    mov %rsp, %rdi
    rep movsq
    each_argument restore
    call *%r11
    each_result save
    lea LAP, %rdi
    call stopwatch_stop
    each_result restore
    leave
    .cfi_def_cfa %rsp, 8
    .cfi_restore %rbp
    ret
    .cfi_endproc
    .size stopwatch_code, . - stopwatch_code

    .section .note.GNU-stack, "", @progbits
