// The hardware's reciprocal, and the macro instructions from which IEEE division is made.

#include <math.h>
#include <xmmintrin.h>

#include "launch.h"

typedef __float128 quad;

// The hardware only approximates it. `inverse_ulps` moves this one, to show what depends on that.
void xe_invert(float *values, int count) {
    unsigned control = _mm_getcsr();
    _MM_SET_ROUNDING_MODE(_MM_ROUND_NEAREST);
    EACH(count) {
        float inverse = 1 / values[lane];
        int is_rounded = xe_launch->inverse_ulps && isnormal(inverse) && (double)inverse * values[lane] != 1;
        values[lane] = AS(float, u32, AS(u32, float, inverse) + is_rounded * xe_launch->inverse_ulps);
    }
    _mm_setcsr(control);
}

// Rounds to this many binary digits, whatever the exponent.
static quad with_digits(quad x, int digits) {
    quad scaled = x * ((quad)ldexp(1, 113 - digits) + 1);
    return scaled - (scaled - x);
}

static double narrowed(quad x, int is_double) { return is_double ? (double)x : (float)x; }

// A macro accumulator lends its register a wider exponent, so here it holds the whole value.
// `values` has the sources, and gets the result first. Returns the lanes that need no more steps.
u32 xe_divide(Thread *t, Instruction *in, u32 mask, DivisionStep step, double (*values)[MOST_LANES]) {
    u32 finished = 0;
    EACH_OF(mask) {
        quad x[3], result;
        for (int k = 0; k < (step.is_first ? 2 : 3); k++) {
            int number = step.accumulators[k + 1];
            x[k] = values[k][lane];
            if (number < 0) continue;
            x[k] = t->macro_accumulators[number][lane];
            if (step.is_negated[k]) x[k] = -x[k];
            if (narrowed(x[k], step.is_double) != values[k][lane])
                xe_fail(in, "mme%d does not belong with this register", number);
        }
        if (step.is_first) {
            result = x[0] / x[1];
            double quotient = narrowed(result, step.is_double);
            if (quotient == 0 || !isfinite(quotient)) finished |= 1u << lane;
            else result = with_digits(1 / x[1], 24);
        } else {
            result = x[0] + x[1] * x[2];
            if (step.accumulators[0] >= 0) result = with_digits(result, step.is_double ? 53 : 24);
        }
        if (step.accumulators[0] >= 0) t->macro_accumulators[step.accumulators[0]][lane] = result;
        values[0][lane] = narrowed(result, step.is_double);
    }
    return finished;
}
