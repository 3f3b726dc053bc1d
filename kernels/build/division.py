"""Replace each 64-bit division by a short loop, in the IR of a kernel that a GPU may run.

A GPU has no such instruction. Its compiler's routine is long, and needs so many registers that a
kernel which merely contains it runs with half the threads. Kernels divide in 32 bits wherever the
values allow, so this is a rare path.
"""

import re

# Long division. Each turn divides the remainder's top 32 bits by the divisor's top 16, rounded up
# so that the estimate is never too large. That finds about 15 bits of the quotient.
_LONG_DIVISION = """
define internal spir_func i64 @divide_long(i64 %value, i64 %divisor) alwaysinline nounwind {
start:
  %zeros = call i64 @llvm.ctlz.i64(i64 %divisor, i1 false)
  %excess = sub i64 48, %zeros
  %is_long = icmp sgt i64 %excess, 0
  %dropped = select i1 %is_long, i64 %excess, i64 0
  %top = lshr i64 %divisor, %dropped
  %top32 = trunc i64 %top to i32
  %is_zero = icmp eq i32 %top32, 0
  %rounds = or i1 %is_long, %is_zero
  %rounding = zext i1 %rounds to i32
  %by = add i32 %top32, %rounding
  br label %test
test:
  %rest = phi i64 [%value, %start], [%next_rest, %turn]
  %quotient = phi i64 [0, %start], [%next_quotient, %turn]
  %is_done = icmp ult i64 %rest, %divisor
  br i1 %is_done, label %done, label %turn
turn:
  %rest_zeros = call i64 @llvm.ctlz.i64(i64 %rest, i1 false)
  %rest_excess = sub i64 32, %rest_zeros
  %is_longer = icmp sgt i64 %rest_excess, %dropped
  %shift = select i1 %is_longer, i64 %rest_excess, i64 %dropped
  %rest_top = lshr i64 %rest, %shift
  %rest_top32 = trunc i64 %rest_top to i32
  %digit32 = udiv i32 %rest_top32, %by
  %digit = zext i32 %digit32 to i64
  %place = sub i64 %shift, %dropped
  %estimate = shl i64 %digit, %place
  %is_none = icmp eq i64 %estimate, 0
  %step = select i1 %is_none, i64 1, i64 %estimate
  %taken = mul i64 %step, %divisor
  %next_rest = sub i64 %rest, %taken
  %next_quotient = add i64 %quotient, %step
  br label %test
done:
  ret i64 %quotient
}
declare i64 @llvm.ctlz.i64(i64, i1)
"""


def with_long_division(text: str) -> str:
    call = r"call spir_func i64 @divide_long(i64 \1, i64 \2)"
    text, count = re.subn(r"udiv i64 (%\d+), (%\d+)", call, text)
    return text + _LONG_DIVISION * (count > 0)
