/* The contract between entry.S, where every exported name begins, and call.c. */
#pragma once

#define FRAME_BYTES 208 /* up to `rbp` */
#define ENTRY_DONE 0    /* the call has been served */
#define ENTRY_UNBOUND 1 /* it needs abi_bind */

/* Offsets in `struct binding`. */
#define BINDING_BEGIN 0
#define BINDING_END 8
#define BINDING_NEXT 32
#define BINDING_TARGET 40
#define BINDING_SHORT_LIMIT 48

#ifndef __ASSEMBLER__
#include <stddef.h>

#include "routines/args.h"

/* The caller's registers as entry.S saves them, and what lies above those on the stack. */
struct frame {
    union arg words[6];
    uint64_t rax, r10;
    uint64_t symbol;         /* its index in abi_symbols */
    uint64_t rbx;            /* only while cpuid runs */
    union arg vectors[8][2]; /* the first also takes a result */
    void *rbp;
    const void *caller;
    union arg stack[];
};

_Static_assert(offsetof(struct frame, rbp) == FRAME_BYTES, "entry.S lays the frame out");

/* Both return ENTRY_DONE, or a function to jump to with the caller's registers. abi_call may also
 * return ENTRY_UNBOUND. Unless it serves the call, it must keep the vector registers, since the
 * frame holds only a part of them. Around abi_bind they are all saved. */
uintptr_t abi_call(const struct frame *frame);
uintptr_t abi_bind(const struct frame *frame);
#endif
