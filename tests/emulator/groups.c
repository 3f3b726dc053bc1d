// Runs a launch with each item on a stack of its own, and watches every access to shared memory.
// Groups and items go from last to first, the opposite of the CPU device.
#undef _FORTIFY_SOURCE  // it forbids a jump to another stack
#include <setjmp.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>

enum { MOST_ITEMS = 256, STACK_BYTES = 1 << 16, MOST_LOCALS = 32, POISON = 0xA5, WORD_BYTES = 16 };
// A maximum only rises, so a kernel may read one that others are raising, and get a stale value.
enum { READ, WRITE, ATOMIC, RAISE, KINDS };
enum { GLOBAL = 1, LOCAL = 3, ORDERS_LOCAL = 0x100, ORDERS_GLOBAL = 0x200 };

// Who touched a byte, and after how many of the barriers that order its memory. Group 0 is nobody.
typedef struct { uint32_t group : 24, item : 8, barriers; } Touch;
typedef struct { Touch by[KINDS]; } History;
typedef struct { char *start; int64_t nbytes; History *histories; } Region;
typedef struct { jmp_buf resume; int barrier, has_stack; } Item;

static Item items[MOST_ITEMS];
static Region *globals, locals[MOST_LOCALS];
static int64_t global_count, local_count, group, item, group_size;
static uint32_t barriers[LOCAL + 1], barrier_order;
static void (*kernel)(void *), *block;
static jmp_buf scheduler, failure;
static char message[256];

static _Noreturn void fail(const char *what, int space, int line) {
    snprintf(message, sizeof message, "%s in %s memory, by item %ld of group %ld, at line %d",
             what, space == LOCAL ? "local" : "global", item, group, line);
    _longjmp(failure, 1);
}

static Region *region_of(char *at, int64_t nbytes, int space, int kind, int line) {
    static int64_t hints[1024];  // a launch can have thousands of regions, but a line keeps to few
    Region *regions = space == LOCAL ? locals : globals;
    int64_t count = space == LOCAL ? local_count : global_count, *hint = hints + line % 1024;
    for (int64_t step = 0; step < count; step++) {
        int64_t number = *hint + step < count ? *hint + step : (*hint + step) % count;
        Region *own = regions + number;
        // A load may take the whole of an allocation's last word.
        int64_t room = own->nbytes + (kind == READ && space == GLOBAL) * (-own->nbytes & 15);
        if (at >= own->start && at + nbytes <= own->start + room) return *hint = number, own;
    }
    fail("an access out of bounds", space, line);
}

static int is_unordered(Touch earlier, Touch now, int space) {
    if (earlier.group != now.group) return earlier.group && space == GLOBAL;
    return earlier.item != now.item && earlier.barriers == now.barriers;
}

// `value` is what a write will store, if known. One that changes nothing is no race.
void watch(char *at, int64_t nbytes, int alignment, int space, int kind, char *value, int line) {
    static const char *races[] = {"a race with a read", "a race with a write",
                                  "a race with an atomic", "a race with an atomic"};
    static const char conflicts[KINDS][KINDS] = {
        {0, 1, 1, 0}, {1, 1, 1, 1}, {1, 1, 0, 0}, {0, 1, 0, 0}};
    if ((uintptr_t)at & (alignment - 1)) fail("a misaligned access", space, line);
    Region *region = region_of(at, nbytes, space, kind, line);
    if (!region->histories) return;
    Touch now = {group + 1, item, barriers[space]};
    History *history = region->histories + (at - region->start);
    for (int64_t byte = 0; byte < nbytes; byte++, history++) {
        if (kind == WRITE && value && at[byte] == value[byte]) continue;
        for (int other = READ; other < KINDS; other++)
            if (conflicts[kind][other] && is_unordered(history->by[other], now, space))
                fail(races[other], space, line);
        if (!is_unordered(history->by[kind], now, space)) history->by[kind] = now;
    }
}

void declare_local(char *start, int64_t nbytes) {
    if (item != group_size - 1) return;
    memset(start, POISON, nbytes);
    for (int64_t number = 0; number < local_count; number++)
        if (locals[number].start == start) return;
    locals[local_count++] = (Region){start, nbytes, calloc(nbytes, sizeof(History))};
}

int64_t item_id(int axis) { return item; }
int64_t group_id(int axis) { return group; }
int64_t item_count(int axis) { return group_size; }
int64_t global_id(int axis) { return group * group_size + item; }

// A barrier goes by its line, and 0 is the kernel's end.
static void wait_at(int line) {
    items[item].barrier = line;
    if (!_setjmp(items[item].resume)) _longjmp(scheduler, 1);
}

void barrier(int order, int line) {
    barrier_order = order;
    wait_at(line);
}

// The specification does not let a group's sum order any memory.
int64_t group_add(int is_scan, int64_t value, int line) {
    static int64_t values[MOST_ITEMS], before[MOST_ITEMS + 1];
    values[item] = value;
    barrier(0, line);
    for (int64_t own = 0; own < group_size && item == group_size - 1; own++)
        before[own + 1] = before[own] + values[own];
    return before[is_scan ? item : group_size];
}

static void serve(void) {
    for (;;) {
        kernel(block);
        wait_at(0);
    }
}

static void run_group(void) {
    static char stacks[MOST_ITEMS][STACK_BYTES];
    static ucontext_t start;
    do {
        for (item = group_size - 1; item >= 0; item--) {
            if (!_setjmp(scheduler)) {
                if (items[item].has_stack) _longjmp(items[item].resume, 1);
                items[item].has_stack = 1;
                getcontext(&start);
                start.uc_stack = (stack_t){.ss_sp = stacks[item], .ss_size = STACK_BYTES};
                makecontext(&start, serve, 0);
                setcontext(&start);
            }
            if (items[item].barrier != items[group_size - 1].barrier)
                fail("a barrier that only some reach", LOCAL, items[item].barrier);
        }
        barriers[LOCAL] += !!(barrier_order & ORDERS_LOCAL);
        barriers[GLOBAL] += !!(barrier_order & ORDERS_GLOBAL);
    } while (items[0].barrier);
}

// `spans` has a start, a length and whether to look for races, for each allocation.
const char *launch(void *entry, void *arguments, int64_t groups, int64_t size, int64_t *spans,
                   int64_t count) {
    kernel = entry, block = arguments, group_size = size, global_count = count, message[0] = 0;
    globals = malloc(count * sizeof(Region));
    for (Region *own = globals; own < globals + count; own++, spans += 3)
        *own = (Region){(char *)spans[0], spans[1],
                        spans[2] ? calloc(spans[1] + WORD_BYTES, sizeof(History)) : NULL};
    if (_setjmp(failure))
        memset(items, 0, sizeof items);
    else
        for (group = groups - 1; group >= 0; group--) run_group();
    while (global_count) free(globals[--global_count].histories);
    while (local_count) free(locals[--local_count].histories);
    free(globals);
    return message;
}
