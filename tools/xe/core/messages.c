// Loads, stores and atomics. Each is checked for bounds and alignment, and completes at once.

#include <string.h>

#include "launch.h"

// Intel's compiler may set this bit of a local address, and the hardware ignores it.
enum { LOCAL_TAG = 1 << 28, LINE_BYTES = 64, POISON = 0xA5 };

// Where each lane's bytes are on the host, and in the histories if it is among the watched.
typedef struct { u8 *hosts[MOST_LANES]; u64 history_offsets[MOST_LANES]; u32 watched; } Places;

static Span *span_at(u64 address) {
    Span *span = xe_launch->spans;
    for (i64 left = xe_launch->span_count; left > 1; left -= left / 2)
        if (span[left / 2].address <= address) span += left / 2;
    return span;
}

static Surface *surface_of(Thread *t, Instruction *in, const Message *message) {
    u32 handle = *AT(u32, message->surface_at), number = handle / SURFACE_HANDLE_STEP - 1;
    if (handle % SURFACE_HANDLE_STEP || number >= xe_launch->surface_count)
        xe_fail(in, "%#x is no surface", handle);
    return xe_launch->surfaces + number;
}

INLINE u64 address_of(Thread *t, Instruction *in, int space, u64 surface_start, int lane) {
    if (space == GLOBAL) return AT(u64, in->operands[1])[lane] + in->operands[3];
    u32 offset = AT(u32, in->operands[1])[lane] + in->operands[3];
    if (space == SURFACE) return surface_start + offset;
    return space == LOCAL ? offset & ~LOCAL_TAG : offset;
}

// Adds the lines of these bytes to `lines`, unless they are there, and returns the new count.
static int note_lines(u64 *lines, int count, u64 address, int bytes) {
    for (u64 line = address / LINE_BYTES; line <= (address + bytes - 1) / LINE_BYTES; line++) {
        int k = count;
        while (k && lines[k - 1] != line) k--;
        if (!k) lines[count++] = line;
    }
    return count;
}

// Each value is a register's element, with the bytes above `bytes` unknown.
static i64 atomic_result(int action, int bytes, i64 old, i64 operand, i64 replacement) {
    if (bytes == 4) old = (i32)old, operand = (i32)operand;
    switch (action) {
    case IINC: return old + 1;
    case IADD: return old + operand;
    case SMAX: return old > operand ? old : operand;
    case OR: return old | operand;
    case ICAS: return old == operand ? replacement : old;
    default:
        if (bytes == 4) return AS(u32, float, AS(float, u32, old) + AS(float, u32, operand));
        return AS(i64, double, AS(double, i64, old) + AS(double, i64, operand));
    }
}

// The hardware checks each access against its surface, so Intel's compiler rounds the length of a
// block up (in its ConstantCoalescing pass). Whatever lies past the allocation must go unused.
static int load_last_block(Thread *t, Instruction *in, const Message *message, const Span *span, u64 offset) {
    if (message->space != SURFACE || message->action != LOAD || !message->is_transposed || offset >= span->bytes)
        return 0;
    memset(t->file + in->operands[0], POISON, message->element_bytes * message->vector);
    memcpy(t->file + in->operands[0], span->host + offset, span->bytes - offset);
    return 1;
}

// Finds each enabled lane's bytes on the host. Returns 0 if the message needs nothing more.
INLINE int locate(Thread *t, Instruction *in, u32 mask, const Message *message, const int space, Places *places) {
    Launch *launch = xe_launch;
    const u64 bytes = message->element_bytes * message->vector, low_bits = message->element_bytes - 1;
    Span span = *launch->spans;
    const Surface surface = space == SURFACE ? *surface_of(t, in, message) : (Surface){0};
    if (space == SURFACE) span = launch->spans[surface.span];
    if (space == LOCAL) span = (Span){0, launch->local_bytes, xe_local_memory, launch->local_bytes};
    if (space == PAYLOAD)
        span = (Span){PAYLOAD_ADDRESS, launch->payload_bytes - launch->inline_bytes, launch->payload + launch->inline_bytes};

    u64 lines[4 * MOST_LANES];
    int line_count = 0;
    places->watched = 0;
    EACH_OF(mask) {
        u64 address = address_of(t, in, space, surface.start, lane);
        if (space == GLOBAL && address - span.address >= span.bytes) span = *span_at(address);
        u64 offset = address - span.address;
        if (offset >= span.bytes || bytes > span.bytes - offset) {
            if (load_last_block(t, in, message, &span, offset)) return 0;
            xe_fail(in, "lane %d is out of bounds in %s memory: %lu bytes at %#lx, which is %ld from the start of %lu",
                    lane, space == LOCAL ? "local" : "global", bytes, address, offset, span.bytes);
        }
        if (address & low_bits) xe_fail(in, "lane %d is misaligned: %#lx", lane, address);
        if (space != LOCAL && launch->counts_lines) line_count = note_lines(lines, line_count, address, bytes);
        places->hosts[lane] = span.host + offset;
        places->history_offsets[lane] = span.history_offset + offset;
        places->watched |= (u32)(offset + bytes <= span.watched_bytes) << lane;
    }
    in->lines += line_count;
    return 1;
}

// `size` is the element's, as a constant. Smaller elements than 4 bytes take 4 in a register, and
// each component of a vector takes whole registers, unless the message is transposed.
// Returns the lanes whose store changed nothing.
INLINE u32 transfer(Thread *t, Instruction *in, u32 mask, const Message *message, const int size, u8 **hosts) {
    const int slot = size < 4 ? 4 : size, action = message->action, vector = message->vector;
    const int whole_registers = (message->width * slot + xe_launch->register_bytes - 1) & -xe_launch->register_bytes;
    const int pitch = message->is_transposed ? size : whole_registers;
    u8 *results = t->file + in->operands[0], *data = t->file + in->operands[2];
    if (action == LOAD) {
        for (int k = 0; k < vector; k++) EACH_OF(mask) {
            u64 value = 0;
            memcpy(&value, hosts[lane] + k * size, size);
            memcpy(results + k * pitch + lane * slot, &value, slot);
        }
        return 0;
    }

    // Which of two lanes goes first is not promised, so the seed decides.
    u32 changed = 0;
    i64 old[MOST_LANES];
    for (u32 left = mask, lane; left; left ^= 1u << lane) {
        lane = xe_launch->seed & 2 ? 31 - __builtin_clz(left) : __builtin_ctz(left);
        u8 *memory = hosts[lane], *given = data + lane * slot;
        if (action == STORE) {
            for (int k = 0; k < vector; k++) {
                changed |= (u32)(memcmp(memory + k * size, given + k * pitch, size) != 0) << lane;
                memcpy(memory + k * size, given + k * pitch, size);
            }
            continue;
        }
        i64 before = 0, operand = 0, replacement = 0;
        memcpy(&before, memory, size);
        if (action != IINC) memcpy(&operand, given, size);
        if (action == ICAS) memcpy(&replacement, given + pitch, size);
        i64 after = atomic_result(action, size, before, operand, replacement);
        memcpy(memory, &after, size);
        old[lane] = before;
    }
    if (message->has_result) EACH_OF(mask) memcpy(results + lane * slot, old + lane, size);
    return action == STORE ? mask & ~changed : 0;
}

void xe_send(Thread *t, Instruction *in, u32 mask, const Message *message) {
    Places places;
    const int space = message->space, size = message->element_bytes;
    in->lanes += __builtin_popcount(mask);
    int is_pending = space == GLOBAL  ? locate(t, in, mask, message, GLOBAL, &places)
                   : space == LOCAL   ? locate(t, in, mask, message, LOCAL, &places)
                   : space == SURFACE ? locate(t, in, mask, message, SURFACE, &places)
                                      : locate(t, in, mask, message, PAYLOAD, &places);
    if (!is_pending) return;
    u32 unchanged = size == 1 ? transfer(t, in, mask, message, 1, places.hosts)
                  : size == 2 ? transfer(t, in, mask, message, 2, places.hosts)
                  : size == 4 ? transfer(t, in, mask, message, 4, places.hosts)
                              : transfer(t, in, mask, message, 8, places.hosts);
    int memory = space == LOCAL ? LOCAL : GLOBAL;
    if (message->action != LOAD) t->is_fenced[memory] = 0;
    xe_watch(t, in, message, memory, places.watched, unchanged, places.history_offsets);
}
