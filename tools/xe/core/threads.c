// Runs a launch: its groups one after another, and a group's hardware threads in turns.

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <xmmintrin.h>

#include "launch.h"

enum { MOST_BRANCHES = 1 << 26 };  // a group that takes more is taken to hang

Launch *xe_launch;
u8 xe_local_memory[MOST_LOCAL_BYTES];

static Thread threads[MOST_THREADS], *current = threads;
static u8 garbage[2 * MOST_LOCAL_BYTES];
static i64 group, thread_count, branches_left;
static u64 random_state;
static jmp_buf escape;
static char fault[300];

void xe_fail(Instruction *at, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    int used = sprintf(fault, "group %ld, thread %d: ", group, current->number);
    vsnprintf(fault + used, sizeof fault - used, format, arguments);
    va_end(arguments);
    xe_launch->failed_at = at - xe_launch->code;
    longjmp(escape, 1);
}

static u32 next_random(void) {
    random_state = random_state * 6364136223846793005u + 1442695040888963407u;
    return random_state >> 33;
}

static u8 *some_garbage(void) { return garbage + next_random() % MOST_LOCAL_BYTES; }

// The host's arithmetic takes the thread's rounding mode.
void xe_follow_cr0(Thread *t, Instruction *in) {
    enum { ROUNDING = 0x30, KEEPS_SUBNORMALS = 0x4C0, FOR_BFLOAT16 = 1 << 30 };
    static const int modes[] = {_MM_ROUND_NEAREST, _MM_ROUND_UP, _MM_ROUND_DOWN, _MM_ROUND_TOWARD_ZERO};
    u32 cr0 = *AT(u32, CR0);
    if (cr0 && (cr0 & ~(ROUNDING | FOR_BFLOAT16)) != KEEPS_SUBNORMALS)
        xe_fail(in, "cr0 = %#x is not modelled", cr0);
    _mm_setcsr(_MM_MASK_MASK | modes[(cr0 & ROUNDING) >> 4]);
}

void *xe_indirect(Thread *t, Instruction *in, int is_enabled, int at, int bytes) {
    if (!is_enabled) return t->file;
    if (at < 0 || at + bytes > xe_launch->registers * xe_launch->register_bytes || at % bytes)
        xe_fail(in, "an indirect operand is at byte %d of the registers", at);
    return t->file + at;
}

void xe_signal(Thread *t, Instruction *in) {
    struct { u8 number, kind, producers, consumers; } *barrier = AT(void, in->operands[1] + 8);
    if (barrier->number || barrier->producers != thread_count || barrier->consumers != thread_count)
        xe_fail(in, "it signals another barrier than its group's");
    if (t->has_signalled++) xe_fail(in, "it signals a barrier twice");
    if (t->active != t->dispatched) xe_fail(in, "only some lanes reach a barrier");
}

Instruction *xe_wait(Thread *t, Instruction *in) {
    if (!t->has_signalled) xe_fail(in, "it waits for a barrier that it did not signal");
    t->state = AT_BARRIER;
    return in + 1;
}

Instruction *xe_end(Thread *t, Instruction *in) {
    if (t->parked_count || t->has_signalled) xe_fail(in, "it ends while lanes or a barrier wait");
    t->state = ENDED;
    return in;
}

// r0 is the header that the hardware writes, and r1 has the inline data. The rest is garbage.
static void start_thread(Thread *t, int number) {
    Launch *launch = xe_launch;
    memcpy(t->file, some_garbage(), launch->registers * launch->register_bytes);
    memcpy(t->file + ACCUMULATORS, some_garbage(), FILE_BYTES - ACCUMULATORS);
    memset(t->file, 0, launch->register_bytes);
    *AT(u32, 0) = PAYLOAD_ADDRESS;
    *AT(u32, 4) = group;
    *AT(u8, 8) = *AT(u8, 16) = number;
    *AT(u8, 11) = thread_count;
    memcpy(t->file + launch->register_bytes, launch->payload, launch->inline_bytes);
    *AT(u32, CR0) = 0;
    memset(t->slot_holds, 0, sizeof t->slot_holds);

    i64 items_left = launch->group_size - number * launch->simd;
    t->active = t->dispatched = (1ull << (items_left < launch->simd ? items_left : launch->simd)) - 1;
    t->number = number;
    t->next = launch->code;
    t->state = RUNNING;
    t->has_signalled = t->parked_count = t->is_fenced[GLOBAL] = t->is_fenced[LOCAL] = 0;
}

static void take_turn(Thread *t, int branches) {
    current = t;
    xe_follow_cr0(t, t->next);
    Instruction *in = t->next;
    for (; branches && t->state == RUNNING; branches--) {
        if (--branches_left < 0) xe_fail(in, "it does not end");
        in->entries++;
        in = in->handler(t, in);
    }
    t->next = in;
}

// Turns come in random order. Some are short, and the others last up to the barrier.
static void run_to_barrier(void) {
    Thread *running[MOST_THREADS];
    for (int k = 0; k < thread_count; k++) running[k] = threads + k;
    for (int left = thread_count; left;) {
        int k = next_random() % left;
        take_turn(running[k], next_random() % 2 ? INT32_MAX : 1 + next_random() % 16);
        if (running[k]->state != RUNNING) running[k] = running[--left];
    }
}

// A barrier orders the accesses to a kind of memory only if every thread had a fence for it.
static void pass_barrier(void) {
    for (int space = GLOBAL; space <= LOCAL; space++) {
        int fenced = 0;
        for (Thread *t = threads; t < threads + thread_count; t++) {
            fenced += t->is_fenced[space];
            t->is_fenced[space] = 0;
        }
        if (fenced == thread_count) xe_watch_barrier(space);
    }
    for (Thread *t = threads; t < threads + thread_count; t++) {
        t->state = RUNNING;
        t->has_signalled = 0;
    }
}

static void run_group(void) {
    memcpy(xe_local_memory, some_garbage(), xe_launch->local_bytes);
    for (int k = 0; k < thread_count; k++) start_thread(threads + k, k);
    xe_watch_group();
    branches_left = MOST_BRANCHES;
    for (;;) {
        run_to_barrier();
        int ended = 0;
        for (int k = 0; k < thread_count; k++) ended += threads[k].state == ENDED;
        if (ended == thread_count) return;
        for (int k = 0; k < thread_count; k++) {
            current = threads + k;
            if (current->state == AT_BARRIER && (ended || current->next != threads[0].next))
                xe_fail(current->next - 1, "only some threads reach a barrier");
        }
        pass_barrier();
    }
}

__attribute__((constructor)) static void make_garbage(void) {
    for (size_t k = 0; k < sizeof garbage; k++) garbage[k] = next_random();
}

// Returns what went wrong, or "". An odd seed runs the groups backwards.
const char *xe_run(Launch *launch) {
    thread_count = (launch->group_size + launch->simd - 1) / launch->simd;
    if (thread_count > MOST_THREADS || launch->local_bytes > MOST_LOCAL_BYTES)
        return "the group is too large";
    xe_launch = launch;
    random_state = launch->seed;
    fault[0] = 0;
    unsigned host_control = _mm_getcsr();
    if (!setjmp(escape)) {
        xe_watch_launch();
        for (i64 k = 0; k < launch->groups; k++) {
            group = launch->first_group + (launch->seed & 1 ? launch->groups - 1 - k : k);
            run_group();
        }
    }
    _mm_setcsr(host_control);
    return fault;
}
