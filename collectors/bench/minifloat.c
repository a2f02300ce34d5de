#include "collectors/bench/minifloat.h"

#include <math.h>

static int bias(struct ks_minifloat format)
{
    return (1 << (format.exponent_bits - 1)) - 1;
}

uint32_t ks_minifloat_encode(struct ks_minifloat format, double value)
{
    int exponent = (int)ks_max(ilogb(value), 1 - bias(format));
    /* The leading 1 of a normal number, and any carry from rounding, add into the exponent. */
    uint32_t significand = (uint32_t)lrint(ldexp(fabs(value), format.mantissa_bits - exponent));
    uint32_t bits = ((uint32_t)(exponent + bias(format) - 1) << format.mantissa_bits) + significand;
    return bits | (uint32_t)(value < 0) << (format.exponent_bits + format.mantissa_bits);
}

double ks_minifloat_decode(struct ks_minifloat format, uint32_t bits)
{
    uint32_t one = 1U << format.mantissa_bits, largest = (1U << format.exponent_bits) - 1;
    uint32_t exponent = bits >> format.mantissa_bits & largest;
    if (exponent == largest)
        return NAN;
    double value = ldexp((bits & (one - 1)) + (exponent ? one : 0),
                         (int)ks_max(exponent, 1) - bias(format) - format.mantissa_bits);
    return bits >> (format.exponent_bits + format.mantissa_bits) & 1 ? -value : value;
}
