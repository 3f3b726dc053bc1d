// Finds accesses that nothing orders, whichever way the schedule happened to run them.
//
// Time is counted in epochs. One ends with a group, and at each barrier that orders this kind of
// memory. Each granule of memory remembers who last read it and who last wrote it, and in which
// epoch. Histories are not cleared between launches: an epoch from before one stands for nobody.

#include <stdlib.h>

#include "launch.h"

// A maximum only rises, so a kernel may read one that others are raising, and get a stale value.
// A store that changes nothing, as of a flag that is set already, agrees with every earlier write.
// A later one could be lost to it, so it is remembered as a read.
enum kind { READ, WRITE, ATOMIC, RAISE, SAME_VALUE };

// From its lowest bits, a touch has a lane, a thread, a kind and an epoch.
typedef u32 Touch;
enum { THREAD_SHIFT = 6, KIND_SHIFT = 11, EPOCH_SHIFT = 13, MOST_EPOCHS = 1 << (32 - EPOCH_SHIFT) };
enum { LANE_BITS = 63, THREAD_BITS = 31 << THREAD_SHIFT, KIND_BITS = 3 << KIND_SHIFT };
// Where all lanes agree, the compiler sends one message for the whole thread.
enum { WHOLE_THREAD = MOST_LANES, SEVERAL_LANES = LANE_BITS };

typedef struct { Touch read, write; } History;
typedef struct {
    History *histories;
    u64 count;
    u32 epoch, group_start;
    u32 horizon;  // a touch from before it is ordered with all later ones
} Watch;

static Watch watches[2];  // for GLOBAL and LOCAL

// Losing the histories can only hide a race, and it happens once in half a million epochs.
static void forget(Watch *watch, u64 count) {
    free(watch->histories);
    *watch = (Watch){calloc(count, sizeof(History)), count, 1, 1, 1};
    if (!watch->histories) xe_fail(xe_launch->code, "the host has no memory for the histories");
}

static void next_epoch(Watch *watch) {
    if (++watch->epoch == MOST_EPOCHS) forget(watch, watch->count);
}

void xe_watch_launch(void) {
    u64 bytes[2] = {0, MOST_LOCAL_BYTES};
    for (Span *span = xe_launch->spans; span < xe_launch->spans + xe_launch->span_count; span++) {
        span->history_offset = bytes[GLOBAL];
        bytes[GLOBAL] += (span->watched_bytes + 63) & -64;
    }
    for (int space = GLOBAL; space <= LOCAL; space++) {
        u64 count = bytes[space] >> xe_launch->granule_bits[space];
        if (count >= watches[space].count) forget(watches + space, 2 * count + 1);
    }
    next_epoch(watches + GLOBAL);
    watches[GLOBAL].horizon = watches[GLOBAL].epoch;
}

void xe_watch_group(void) {
    for (Watch *watch = watches; watch < watches + 2; watch++) {
        next_epoch(watch);
        watch->group_start = watch->epoch;
    }
    watches[LOCAL].horizon = watches[LOCAL].epoch;
}

void xe_watch_barrier(int space) { next_epoch(watches + space); }

INLINE int kind_of(Touch touch) { return (touch & KIND_BITS) >> KIND_SHIFT; }

INLINE int is_unordered(const Watch *watch, Touch earlier, Touch now) {
    u32 epoch = earlier >> EPOCH_SHIFT, lane = earlier & LANE_BITS;
    if (epoch < watch->horizon) return 0;
    if (epoch != watch->epoch) return epoch < watch->group_start;
    if ((earlier ^ now) & THREAD_BITS || lane == SEVERAL_LANES) return 1;
    return lane != (now & LANE_BITS) && lane != WHOLE_THREAD && (now & LANE_BITS) != WHOLE_THREAD;
}

// Where accesses may share a granule, what is kept must be unordered with whatever either one is.
INLINE Touch merged(const Watch *watch, Touch earlier, Touch now) {
    if (!is_unordered(watch, earlier, now)) return now;
    if (kind_of(earlier) != kind_of(now)) earlier = (earlier & ~KIND_BITS) | ATOMIC << KIND_SHIFT;
    return earlier | SEVERAL_LANES;
}

// Returns what the access races with, if anything.
INLINE const char *record(const Watch *watch, History *history, Touch now, int kind) {
    int written = kind_of(history->write), is_read = kind == READ || kind == SAME_VALUE;
    int may_share = is_read ? written == RAISE || kind == SAME_VALUE : kind != WRITE && written != WRITE;
    if (!may_share && is_unordered(watch, history->write, now))
        return written == WRITE ? "a write" : "an atomic";
    if (is_read) history->read = merged(watch, history->read, now);
    else if (kind != RAISE && is_unordered(watch, history->read, now)) return "a read";
    else history->write = merged(watch, history->write, now);
    return NULL;
}

INLINE void watch_lanes(Thread *t, Instruction *in, const Message *message, int space, u32 mask, const u64 *offsets, int kind) {
    const Watch watch = watches[space];
    const int granule_bits = xe_launch->granule_bits[space], bytes = message->element_bytes * message->vector;
    Touch thread = watch.epoch << EPOCH_SHIFT | (kind == SAME_VALUE ? READ : kind) << KIND_SHIFT | t->number << THREAD_SHIFT;
    if (message->width == 1) thread |= WHOLE_THREAD;
    EACH_OF(mask) {
        u64 last = (offsets[lane] + bytes - 1) >> granule_bits;
        for (u64 granule = offsets[lane] >> granule_bits; granule <= last; granule++) {
            const char *other = record(&watch, watch.histories + granule, thread | lane, kind);
            if (other) xe_fail(in, "lane %d races with %s in %s memory", lane, other, space == LOCAL ? "local" : "global");
        }
    }
}

void xe_watch(Thread *t, Instruction *in, const Message *message, int space, u32 mask, u32 unchanged, const u64 *offsets) {
    int action = message->action;
    if (action == LOAD) watch_lanes(t, in, message, space, mask, offsets, READ);
    else if (action == STORE) watch_lanes(t, in, message, space, mask & ~unchanged, offsets, WRITE);
    else watch_lanes(t, in, message, space, mask, offsets, action == SMAX ? RAISE : ATOMIC);
    // Last, because a lane of this very message may have stored that value.
    if (mask & unchanged) watch_lanes(t, in, message, space, mask & unchanged, offsets, SAME_VALUE);
}
