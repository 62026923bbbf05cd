/* Where every exported name begins. The program may mean something else by the name, so nothing is
 * assumed about the arguments or the result: any register but r11, which a PLT may change too,
 * reaches the program's own function as the caller left it. */
#include <cet.h>

#include "abi/entry.h"

#define XSAVE_PARTS 0xe7 /* x87, SSE, AVX and AVX-512 */
#define XSAVE_BYTES 2688
#define XSAVE_HEADER 512
#define CPUID_OSXSAVE (1 << 27)
#define FRAME(offset) (offset - FRAME_BYTES)(%rbp)

.macro stub name, symbol
    .globl \name
    .type \name, @function
\name:
    _CET_ENDBR
    mov $\symbol, %r11d
    jmp enter
    .size \name, . - \name
.endm

/* Saving the registers would add a third to a small Level 2 call, so these stubs forward one by
 * themselves, as abi_call would. `rows` and `cols` are the low halves of its sizes: a size past
 * 2^32 can pass for a small one, and then the CPU has the call. `words` is odd, for the stack's
 * alignment, and no less than the number of arguments that lie there. A Level 1 call has its
 * length as both sizes, and is also forwarded if `incx` and `incy` leave no gaps. */
.macro short_stub name, symbol, rows, cols, words, incx, incy
    .globl \name
    .type \name, @function
    .p2align 6
\name:
    _CET_ENDBR
    mov %rax, -8(%rsp)
    mov (%rsp), %rax
    lea abi_bindings + 8 * \symbol - BINDING_NEXT(%rip), %r11
1:  mov BINDING_NEXT(%r11), %r11
    test %r11, %r11
    jz 2f
    cmp BINDING_BEGIN(%r11), %rax
    jb 1b
    cmp BINDING_END(%r11), %rax
    jae 1b
    cmpq $0, BINDING_SHORT_LIMIT(%r11)
    je 2f
    mov \rows, %eax /* from here on the call is known to be BLAS's */
    mov \cols, %r10d
    imul %r10, %rax
    cmp BINDING_SHORT_LIMIT(%r11), %rax
    .ifnb \incx
    jb 3f
    mov \incx, %eax
    or \incy, %eax
    cmp $2, %eax
    .endif
    jae 2f
3:  .rept \words
    push 8 * \words(%rsp)
    .cfi_adjust_cfa_offset 8
    .endr
    call *BINDING_TARGET(%r11)
    add $8 * \words, %rsp
    .cfi_adjust_cfa_offset -8 * \words
    ret
2:  mov -8(%rsp), %rax
    mov $\symbol, %r11d
    jmp enter
    .size \name, . - \name
.endm

/* Applies a macro to each register of `struct frame`, with its offset. */
.macro each_register do
    .set .Loffset, 0
    .irp register, rdi, rsi, rdx, rcx, r8, r9, rax, r10
    \do movq, \register, .Loffset
    .set .Loffset, .Loffset + 8
    .endr
    .irp i, 0, 1, 2, 3, 4, 5, 6, 7
    \do movups, xmm\i, (80+16*\i) /* unlike vmovups, it leaves the rest of the register alone */
    .endr
.endm

.macro save move, register, offset
    \move %\register, FRAME(\offset)
.endm

.macro restore move, register, offset
    \move FRAME(\offset), %\register
.endm

    .text
    .cfi_startproc
#include "stubs.inc"

    .p2align 6
    .type enter, @function
enter:
    push %rbp
    .cfi_def_cfa_offset 16
    .cfi_offset %rbp, -16
    mov %rsp, %rbp
    .cfi_def_cfa_register %rbp
    sub $FRAME_BYTES, %rsp
    each_register save
    mov %r11, FRAME(64)
    mov %rsp, %rdi
    and $-16, %rsp
    call abi_call
    mov %rax, %r11
    cmp $ENTRY_UNBOUND, %rax
    jae .Lunserved
.Ldone:
    .cfi_remember_state
    movups FRAME(80), %xmm0 /* a result, if the routine has one */
    leave
    .cfi_def_cfa %rsp, 8
    .cfi_restore %rbp
    ret
    .cfi_restore_state

.Lunserved:
    ja .Ljump
    /* Asked here and once: a call can come before any constructor, and cpuid is slow in a VM. */
    cmpl $0, features(%rip)
    jne 1f
    mov %rbx, FRAME(72)
    mov $1, %eax
    cpuid
    mov FRAME(72), %rbx
    mov %ecx, features(%rip)
1:  sub $XSAVE_BYTES, %rsp
    and $-64, %rsp
    testl $CPUID_OSXSAVE, features(%rip)
    jz 2f
    xor %edx, %edx
    .irp i, 0, 1, 2, 3, 4, 5, 6, 7
    mov %rdx, XSAVE_HEADER + 8 * \i(%rsp)
    .endr
    mov $XSAVE_PARTS, %eax
    xsave (%rsp)
    jmp 3f
2:  fxsave (%rsp)
3:  lea FRAME(0), %rdi
    call abi_bind
    mov %rax, %r11
    cmp $ENTRY_DONE, %rax
    je .Ldone
    testl $CPUID_OSXSAVE, features(%rip)
    jnz 4f
    fxrstor (%rsp)
    jmp .Ljump
4:  xor %edx, %edx
    mov $XSAVE_PARTS, %eax
    xrstor (%rsp)
.Ljump:
    each_register restore
    leave
    .cfi_def_cfa %rsp, 8
    .cfi_restore %rbp
    jmp *%r11
    .size enter, . - enter
    .cfi_endproc

    .lcomm features, 4
    .section .note.GNU-stack, "", @progbits
