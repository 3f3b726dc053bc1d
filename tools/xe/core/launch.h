// A launch, as program.py describes it, and what the files of the core offer each other.

#pragma once

#include "machine.h"

enum { MOST_THREADS = 32, MOST_LOCAL_BYTES = 128 << 10 };
enum { SURFACE_HANDLE_STEP = 64, PAYLOAD_ADDRESS = 0x12340 };

// An allocation. Races are looked for in its first `watched_bytes`.
typedef struct { u64 address, bytes; u8 *host; u64 watched_bytes, history_offset; } Span;
// What a pointer argument can reach by 32-bit offsets from `start`. Its handle is a multiple of its number.
typedef struct { u64 start, span; } Surface;

typedef struct {
    Instruction *code;
    Span *spans;  // in the order of their addresses
    Surface *surfaces;
    u8 *payload;  // its first `inline_bytes` arrive in r1, and a thread loads the rest
    i64 span_count, surface_count, payload_bytes, inline_bytes;
    i64 simd, registers, register_bytes, local_bytes;
    i64 granule_bits[2];  // for GLOBAL and LOCAL: no store writes only a part of 2^this bytes
    i64 first_group, groups, group_size;
    i64 seed, inverse_ulps, counts_lines;
    i64 failed_at;  // an instruction's number
} Launch;

extern Launch *xe_launch;
extern u8 xe_local_memory[MOST_LOCAL_BYTES];

// races.c, for the spaces GLOBAL and LOCAL.
void xe_watch_launch(void);
void xe_watch_group(void);
void xe_watch_barrier(int space);
void xe_watch(Thread *t, Instruction *in, const Message *message, int space, u32 mask, u32 unchanged, const u64 *offsets);
