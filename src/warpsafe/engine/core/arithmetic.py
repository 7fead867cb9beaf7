"""The meaning of the pure operations, over a row of lanes. Every value is held as its bits, zero-extended to 64.

`ir.ops` defines them. Sums, products, quotients and square roots round as IEEE 754 says. The other functions are the C
library's, so their last bits may differ from a GPU's, and denormal numbers are never flushed to zero.
"""

from typing import TYPE_CHECKING

from cython import address, cast, pointer

if TYPE_CHECKING:
    from warpsafe.engine.core import c
    from warpsafe.engine.core.c import f32, f64, i32, i64, u32, u64, vectorized
    from warpsafe.ir.ops import FLOAT_ARITHMETIC, INTEGER_ARITHMETIC, BarrierWord, Op


@vectorized
def compute_row(
    op: int, bits: int, operand_bits: int, out: pointer[u64], x: pointer[u64], y: pointer[u64], z: pointer[u64], n: int
) -> None:
    """`compute`, for many lanes. Its other callers have one, and the C compiler gives them a copy with no loops."""
    compute(op, bits, operand_bits, out, x, y, z, n)


def compute(
    op: int, bits: int, operand_bits: int, out: pointer[u64], x: pointer[u64], y: pointer[u64], z: pointer[u64], n: int
) -> None:
    """The common operations have loops of their own, which the C compiler vectorizes."""
    mask = _mask(bits)
    sign = cast(u64, 1) << (operand_bits - 1)
    if op in (Op.MOVE, Op.FREEZE, Op.ZEXT, Op.UNDEFINED_IF):
        for i in range(n):
            out[i] = x[i] & mask
    elif op == Op.SEXT:
        for i in range(n):
            out[i] = ((x[i] ^ sign) - sign) & mask
    elif op == Op.SELECT:
        for i in range(n):
            out[i] = (y[i] & (0 - x[i])) | (z[i] & (x[i] - 1))
    elif op == Op.OFFSET:
        _offset(out, x, y, sign, z[0], n)
    elif op == Op.ADD:
        for i in range(n):
            out[i] = (x[i] + y[i]) & mask
    elif op == Op.SUB:
        for i in range(n):
            out[i] = (x[i] - y[i]) & mask
    elif op == Op.MUL and bits <= 32:  # most processors have no vector product of 64 bits
        for i in range(n):
            out[i] = cast(u64, cast(u32, x[i])) * cast(u32, y[i]) & mask
    elif op == Op.MUL:
        for i in range(n):
            out[i] = (x[i] * y[i]) & mask
    elif op == Op.AND:
        for i in range(n):
            out[i] = x[i] & y[i]
    elif op == Op.OR:
        for i in range(n):
            out[i] = x[i] | y[i]
    elif op == Op.XOR:
        for i in range(n):
            out[i] = x[i] ^ y[i]
    elif op == Op.SHL:
        for i in range(n):
            out[i] = (x[i] << (y[i] & (bits - 1))) & mask
    elif op == Op.LSHR:
        for i in range(n):
            out[i] = x[i] >> (y[i] & (bits - 1))
    elif op == Op.ASHR:
        for i in range(n):
            out[i] = cast(u64, _signed(x[i], bits) >> (y[i] & (bits - 1))) & mask
    elif op == Op.EQ:
        for i in range(n):
            out[i] = x[i] == y[i]
    elif op == Op.NE:
        for i in range(n):
            out[i] = x[i] != y[i]
    elif op in (Op.ULT, Op.SLT):
        flip = sign if op == Op.SLT else 0
        for i in range(n):
            out[i] = x[i] ^ flip < y[i] ^ flip
    elif op in (Op.ULE, Op.SLE):
        flip = sign if op == Op.SLE else 0
        for i in range(n):
            out[i] = x[i] ^ flip <= y[i] ^ flip
    elif op in (Op.UDIV, Op.UREM, Op.SDIV, Op.SREM) and _divides_simply(x, y, sign, n):
        _divide(op in (Op.UREM, Op.SREM), out, x, y[0], n)
    elif op in INTEGER_ARITHMETIC:
        for i in range(n):
            out[i] = _integer(op, bits, x[i], y[i]) & mask
    elif op == Op.STEP_BARRIER:
        for i in range(n):
            out[i] = _step_barrier(x[i], y[i])
    elif op not in FLOAT_ARITHMETIC:
        for i in range(n):
            out[i] = _compare_or_convert(op, bits, operand_bits, x[i], y[i]) & mask
    elif bits == 32 and op in (Op.FADD, Op.FSUB, Op.FMUL, Op.FDIV, Op.FMA):
        _compute_singles(op, out, x, y, z, n)
    else:
        for i in range(n):
            second = cast(i32, y[i]) if op == Op.LDEXP else _unpack(y[i], bits)
            out[i] = _pack(_real(op, _unpack(x[i], bits), second, _unpack(z[i], bits)), bits)


def division_effort(op: int, bits: int, x: pointer[u64], y: pointer[u64], n: int) -> int:
    """The C library finds a remainder bit by bit, so its time grows with the gap between the exponents."""
    shift: int = 52 if bits == 64 else 23
    effort: int = 0
    if op in (Op.FMOD, Op.REMAINDER) and bits > 16:
        for i in range(n):
            gap = cast(i64, (x[i] & _mask(bits - 1)) >> shift) - cast(i64, (y[i] & _mask(bits - 1)) >> shift)
            effort += 4 * max(gap, 0)
    return effort


def combine(op: int, bits: int, x: u64, y: u64) -> u64:
    """One step of an atomic update or a reduction."""
    if op != Op.MOVE:
        compute(op, bits, bits, address(y), address(x), address(y), address(x), 1)
    return y


def _step_barrier(word: u64, change: u64) -> u64:
    seen = cast(u64, 1) << BarrierWord.IS_SEEN_AT
    if change & seen:
        return word | seen if (word ^ change) >> BarrierWord.PHASE_AT & 1 else word
    width: int = BarrierWord.WIDE_COUNT if word >> BarrierWord.IS_WIDE_AT & 1 else BarrierWord.NARROW_COUNT
    arrivals = change & _mask(BarrierWord.WIDE_COUNT)
    more_bytes = change >> BarrierWord.MORE_BYTES_AT
    pending = (word - arrivals) & _mask(width)
    expected = ((word >> width) - (change >> BarrierWord.WIDE_COUNT)) & _mask(width)
    owed = ((word >> 2 * width) + more_bytes) << 2 * width & (seen - 1)
    rest = word & ~(seen - 1)
    if arrivals | more_bytes and not pending | owed:
        phase = (word + (seen << 1)) & _mask(BarrierWord.IS_WIDE_AT) & ~_mask(BarrierWord.PHASE_AT)
        pending, rest = expected, word & ~_mask(BarrierWord.IS_WIDE_AT) | phase
    return rest | owed | expected << width | pending


def _offset(out: pointer[u64], x: pointer[u64], y: pointer[u64], sign: u64, stride: u64, n: int) -> None:
    if stride & (stride - 1) or not stride:
        for i in range(n):
            out[i] = x[i] + ((y[i] ^ sign) - sign) * stride
        return
    shift: i32 = 0
    while stride >> shift > 1:
        shift += 1
    for i in range(n):
        out[i] = x[i] + (((y[i] ^ sign) - sign) << shift)


def _divides_simply(x: pointer[u64], y: pointer[u64], sign: u64, n: int) -> bool:
    """Whether all lanes divide by one number, and all the numbers are small and positive."""
    differences: u64 = 0
    ones = y[0]
    for i in range(n):
        differences |= y[i] ^ y[0]
        ones |= x[i]
    return y[0] != 0 and not differences and ones < min(sign, cast(u64, 1) << 31)


def _divide(wants_remainder: bool, out: pointer[u64], x: pointer[u64], divisor: u64, n: int) -> None:
    """By a reciprocal that is exact below 2^31 (Granlund and Montgomery, 1994)."""
    shift: int = 31
    while cast(u64, 1) << (shift - 31) < divisor:
        shift += 1
    if not divisor & (divisor - 1):
        for i in range(n):
            out[i] = x[i] & (divisor - 1) if wants_remainder else x[i] >> (shift - 31)
        return
    reciprocal = cast(u32, ((cast(u64, 1) << shift) + divisor - 1) // divisor)
    for i in range(n):
        quotient = cast(u64, cast(u32, x[i])) * reciprocal >> shift
        out[i] = x[i] - cast(u64, cast(u32, quotient)) * cast(u32, divisor) if wants_remainder else quotient


def _compute_singles(op: int, out: pointer[u64], x: pointer[u64], y: pointer[u64], z: pointer[u64], n: int) -> None:
    """The upper half of each value is a zero, which a sum or product keeps. So the halves need not be separated."""
    results = cast(pointer[f32], out)
    first = cast(pointer[f32], x)
    second = cast(pointer[f32], y)
    if op == Op.FADD:
        for i in range(2 * n):
            results[i] = first[i] + second[i]
    elif op == Op.FSUB:
        for i in range(2 * n):
            results[i] = first[i] - second[i]
    elif op == Op.FMUL:
        for i in range(2 * n):
            results[i] = first[i] * second[i]
    elif op == Op.FDIV:
        for i in range(n):
            out[i] = _single_bits(_single(x[i]) / _single(y[i]))
    else:
        for i in range(n):
            out[i] = _single_bits(c.fmaf(_single(x[i]), _single(y[i]), _single(z[i])))


def _integer(op: int, bits: int, x: u64, y: u64) -> u64:
    """An idle lane may hold a wider value, whose low bits are zero though it is not."""
    signed_x, signed_y = _signed(x, bits), _signed(y, bits)
    if op == Op.UDIV:
        return x // y if y else 0
    if op == Op.UREM:
        return x % y if y else 0
    if op == Op.SDIV:  # C's division, which truncates; the least integer over -1 would trap
        if signed_y == -1:
            return 0 - x
        return signed_x // signed_y if signed_y else 0
    if op == Op.SREM:
        return signed_x % signed_y if signed_y and signed_y != -1 else 0
    if op == Op.INC_WRAP:
        return 0 if x >= y else x + 1
    if op == Op.DEC_WRAP:
        return y if x == 0 or x > y else x - 1
    if op == Op.UMIN:
        return min(x, y)
    if op == Op.UMAX:
        return max(x, y)
    if op == Op.SMIN:
        return min(signed_x, signed_y)
    if op == Op.SMAX:
        return max(signed_x, signed_y)
    if op == Op.UMULHI:
        return _high_product(x, y, bits)
    if op == Op.SMULHI:
        return _high_product(x, y, bits) - (y if signed_x < 0 else 0) - (x if signed_y < 0 else 0)
    return _count_bits(op, bits, x)


def _high_product(x: u64, y: u64, bits: int) -> u64:
    if bits < 64:
        return x * y >> bits
    low = _mask(32)
    first = (x >> 32) * (y & low) + ((x & low) * (y & low) >> 32)
    second = (x & low) * (y >> 32) + (first & low)
    return (x >> 32) * (y >> 32) + (first >> 32) + (second >> 32)


def _count_bits(op: int, bits: int, x: u64) -> u64:
    result: u64 = bits if op in (Op.CLZ, Op.CTZ) else 0
    for position in range(bits):
        if x >> position & 1:
            if op == Op.CTZ:
                return position
            if op == Op.CLZ:
                result = bits - 1 - position
            else:
                result += 1 if op == Op.POPCOUNT else cast(u64, 1) << (bits - 1 - position)
    return result


def _compare_or_convert(op: int, bits: int, operand_bits: int, x: u64, y: u64) -> u64:
    # By way of a double, a 64-bit integer would round twice.
    if op == Op.U2F:
        return _single_bits(cast(f32, x)) if bits == 32 else _pack(cast(f64, x), bits)
    if op == Op.S2F:
        whole = _signed(x, operand_bits)
        return _single_bits(cast(f32, whole)) if bits == 32 else _pack(cast(f64, whole), bits)
    real, other = _unpack(x, operand_bits), _unpack(y, operand_bits)
    if op == Op.FEQ:
        return real == other
    if op == Op.FNE:
        return real != other
    if op == Op.FLT:
        return real < other
    if op == Op.FLE:
        return real <= other
    if op == Op.F2F:
        return _pack(real, bits)
    largest = _mask(bits - 1 if op == Op.F2S else bits)
    limit = cast(f64, largest) + 1
    if real >= limit:
        return largest
    if op == Op.F2U:
        return cast(u64, real) if real > 0 else 0
    if real > -limit:
        return cast(i64, real)
    return ~largest if real == real else 0


def _real(op: int, x: float, y: float, z: float) -> float:
    if op == Op.FADD:
        return x + y
    if op == Op.FSUB:
        return x - y
    if op == Op.FMUL:
        return x * y
    if op == Op.FDIV:
        return x / y
    if op == Op.FMA:
        return c.fma(x, y, z)
    if op == Op.FMOD:
        return c.fmod(x, y)
    if op == Op.REMAINDER:
        return c.remainder(x, y)
    if op == Op.FMIN:
        return c.fmin(x, y)
    if op == Op.FMAX:
        return c.fmax(x, y)
    if op == Op.POW:
        return c.pow(x, y)
    if op == Op.ATAN2:
        return c.atan2(x, y)
    if op == Op.HYPOT:
        return c.hypot(x, y)
    if op == Op.LDEXP:
        return c.ldexp(x, cast(i32, y))
    if op == Op.SQRT:
        return c.sqrt(x)
    if op == Op.CBRT:
        return c.cbrt(x)
    if op == Op.FLOOR:
        return c.floor(x)
    if op == Op.CEIL:
        return c.ceil(x)
    if op == Op.TRUNC:
        return c.trunc(x)
    if op == Op.RINT:
        return c.rint(x)
    if op == Op.ROUND:
        return c.round(x)
    if op == Op.EXP:
        return c.exp(x)
    if op == Op.EXP2:
        return c.exp2(x)
    if op == Op.EXPM1:
        return c.expm1(x)
    if op == Op.LOG:
        return c.log(x)
    if op == Op.LOG2:
        return c.log2(x)
    if op == Op.LOG10:
        return c.log10(x)
    if op == Op.LOG1P:
        return c.log1p(x)
    if op == Op.LOGB:
        return c.logb(x)
    if op == Op.SIN:
        return c.sin(x)
    if op == Op.COS:
        return c.cos(x)
    if op == Op.TAN:
        return c.tan(x)
    if op == Op.ASIN:
        return c.asin(x)
    if op == Op.ACOS:
        return c.acos(x)
    if op == Op.ATAN:
        return c.atan(x)
    if op == Op.SINH:
        return c.sinh(x)
    if op == Op.COSH:
        return c.cosh(x)
    if op == Op.TANH:
        return c.tanh(x)
    if op == Op.ASINH:
        return c.asinh(x)
    if op == Op.ACOSH:
        return c.acosh(x)
    if op == Op.ATANH:
        return c.atanh(x)
    if op == Op.ERF:
        return c.erf(x)
    if op == Op.ERFC:
        return c.erfc(x)
    if op == Op.TGAMMA:
        return c.tgamma(x)
    return c.lgamma(x)


def _mask(bits: int) -> u64:
    return ~cast(u64, 0) >> (64 - bits)


def _signed(x: u64, bits: int) -> int:
    return cast(i64, x << (64 - bits)) >> (64 - bits)


def _single(x: u64) -> f32:
    word = cast(u32, x)
    return cast(pointer[f32], address(word))[0]


def _single_bits(real: f32) -> u64:
    return cast(pointer[u32], address(real))[0]


def _unpack(x: u64, bits: int) -> float:
    if bits == 32:
        return _single(x)
    if bits == 64:
        return cast(pointer[f64], address(x))[0]
    exponent, fraction = cast(i32, x >> 10 & 31), x & 1023
    if exponent == 31:
        return _single((x & 0x8000) << 16 | 0x7F800000 | fraction << 13)
    magnitude = (fraction + 1024) * _power_of_two(exponent - 25) if exponent else fraction * _power_of_two(-24)
    return -magnitude if x & 0x8000 else magnitude


def _power_of_two(exponent: int) -> float:
    bits = cast(u64, exponent + 1023) << 52
    return cast(pointer[f64], address(bits))[0]


def _pack(real: float, bits: int) -> u64:
    if bits == 32:
        return _single_bits(cast(f32, real))
    double_bits = cast(pointer[u64], address(real))[0]
    if bits == 64:
        return double_bits
    sign = double_bits >> 63 << 15
    if real != real:
        return sign | 0x7E00
    if c.fabs(real) >= 65520:
        return sign | 0x7C00
    # The significand's leading one, and a carry out of its rounding, land in the exponent field.
    exponent = max(cast(i32, double_bits >> 52 & 2047) - 1023, -14)
    return sign | (((exponent + 14) << 10) + cast(u64, c.rint(c.fabs(real) * _power_of_two(10 - exponent))))
