// The state of a hardware thread, and what the handlers that semantics.py writes are made of.

#pragma once

#include <stdint.h>

typedef uint8_t u8;
typedef uint16_t u16;
typedef uint32_t u32;
typedef uint64_t u64;
typedef int8_t i8;
typedef int16_t i16;
typedef int32_t i32;
typedef int64_t i64;

// One array holds every kind of register, at these offsets. assembly.py has the same numbers.
enum { ACCUMULATORS = 256 * 64, FLAGS = ACCUMULATORS + 8 * 64, A0 = FLAGS + 64, CR0 = A0 + 64 };
enum { FILE_BYTES = CR0 + 64, MOST_LANES = 32 };
// An accumulator's layout depends on its element's size, so that is noted for each 32 bytes.
enum { SLOT_BYTES = 32, SLOTS = (FLAGS - ACCUMULATORS) / SLOT_BYTES, HOLDS_PRODUCT = 0x10 };

enum space { GLOBAL, LOCAL, SURFACE, PAYLOAD };
enum action { LOAD, STORE, IINC, IADD, SMAX, OR, ICAS, FADD };
enum state { RUNNING, AT_BARRIER, ENDED };

typedef struct Instruction Instruction;
typedef struct Thread Thread;
// It runs its instruction and those that follow, up to a branch, and returns where to go on.
typedef Instruction *Handler(Thread *, Instruction *);

// What varies between instructions that share a handler. assembly.py has the same fields.
struct Instruction {
    Handler *handler;
    // The destination, then the sources: each a byte offset into the registers, or an immediate.
    // A branch has its targets here, and a message has its address's offset last.
    i32 operands[4];
    u64 entries;  // how often a thread came here from a branch
    u64 lanes, lines;  // of a message: its enabled lanes, and the lines of 64 bytes that they touch
    u8 first_lane, predicate_bit, condition_bit;
};

// Lanes that took a branch, and wait for the thread to reach its target.
typedef struct { Instruction *at; u32 lanes; } Parked;

struct Thread {
    _Alignas(64) u8 file[FILE_BYTES];
    i64 products[SLOTS * SLOT_BYTES / 4];  // what a mul leaves in an accumulator, at full width
    u8 slot_holds[SLOTS];
    u32 active, dispatched;  // masks of lanes
    int number, state, has_signalled, parked_count;
    int is_fenced[2];  // for GLOBAL and LOCAL: it has had a fence since its last write and barrier
    Instruction *next;
    Parked parked[MOST_LANES];
    __float128 macro_accumulators[8][MOST_LANES];  // mme0 to mme7
};

typedef struct {
    int action, space, width, element_bytes, vector, is_transposed;
    int has_result;
    int surface_at;  // where in a0 a surface's handle is
} Message;

// A step of IEEE division. An operand may name a macro accumulator, or else has -1.
typedef struct { int is_first, width, is_double, accumulators[4], is_negated[3]; } DivisionStep;

_Noreturn void xe_fail(Instruction *at, const char *format, ...);
void xe_follow_cr0(Thread *t, Instruction *in);
void *xe_indirect(Thread *t, Instruction *in, int is_enabled, int at, int bytes);
void xe_invert(float *values, int count);
u32 xe_divide(Thread *t, Instruction *in, u32 mask, DivisionStep step, double (*values)[MOST_LANES]);
void xe_send(Thread *t, Instruction *in, u32 mask, const Message *message);
void xe_signal(Thread *t, Instruction *in);
Instruction *xe_wait(Thread *t, Instruction *in);
Instruction *xe_end(Thread *t, Instruction *in);

#define INLINE static inline __attribute__((always_inline))
#define NEXT return in[1].handler(t, in + 1)
#define EACH(count) for (int lane = 0; lane < (count); lane++)
#define EACH_OF(mask) \
    for (u32 left = (mask), lane; left && (lane = __builtin_ctz(left), 1); left &= left - 1)
#define AT(type, offset) ((type *)(t->file + (offset)))
#define BIT(mask, lane) ((mask) >> (lane) & 1)

// A strided element is read and written as part of a wider word, as the C compiler vectorises that.
#define WORDS(word, operand) AT(word, in->operands[operand] & -sizeof(word))
#define PLACE_IN(word, operand) (8 * (int)(in->operands[operand] % sizeof(word)))

#define AS(to, from, value) (((union { from given; to taken; }){value}).taken)

INLINE u32 flags(Thread *t, int bit) { return AT(u32, FLAGS)[bit / 32] >> bit % 32; }

INLINE void set_flags(Thread *t, int bit, u32 mask, u32 values) {
    u32 *word = AT(u32, FLAGS) + bit / 32;
    *word = (*word & ~(mask << bit % 32)) | (values & mask) << bit % 32;
}

INLINE u8 *slot_holds(Thread *t, int at) { return t->slot_holds + (at - ACCUMULATORS) / SLOT_BYTES; }

INLINE void check_accumulator(Thread *t, Instruction *in, int at, int holds) {
    if ((*slot_holds(t, at) | (~holds & HOLDS_PRODUCT)) != (holds | HOLDS_PRODUCT))
        xe_fail(in, "the accumulator holds something else");
}

INLINE void check_subnormals_are_kept(Thread *t, Instruction *in) {
    if (!*AT(u32, CR0)) xe_fail(in, "flushing subnormal numbers is not modelled");
}

// A conversion to an integer saturates, and takes NaN to 0. `limit` is the highest value plus 1.
#define SATURATED(type, value, lowest, limit, highest) \
    ((value) >= (limit) ? (type)(highest) : (value) > (lowest) ? (type)(value) \
                                          : (value) == (value) ? (type)(lowest) : (type)0)

INLINE u32 reversed_bits(u32 bits) {
    u32 result = 0;
    EACH_OF(bits) result |= 0x80000000u >> lane;
    return result;
}

INLINE void park(Thread *t, u32 lanes, Instruction *until) {
    if (lanes) t->parked[t->parked_count++] = (Parked){until, lanes};
    t->active &= ~lanes;
}

INLINE void wake(Thread *t, Instruction *at) {
    for (int k = t->parked_count; k--;) {
        if (t->parked[k].at != at) continue;
        t->active |= t->parked[k].lanes;
        t->parked[k] = t->parked[--t->parked_count];
    }
}

// A branch's first target is where the thread goes if no lane is left active.
INLINE Instruction *join(Thread *t, Instruction *in, Instruction *waking) {
    wake(t, waking);
    return in + (t->active ? 1 : in->operands[0]);
}

// Its second target is where the lanes that take it go on.
INLINE Instruction *go_forward(Thread *t, Instruction *in, u32 taken) {
    park(t, taken, in + in->operands[1]);
    return join(t, in, in + 1);
}

INLINE Instruction *go_back(Thread *t, Instruction *in, u32 taken) {
    if (!taken) return join(t, in, in + 1);
    park(t, t->active & ~taken, in + 1);
    return in + in->operands[1];
}
