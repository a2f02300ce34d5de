/* Binary floating-point formats of up to 32 bits, by the widths of their fields. */
#ifndef KS_MINIFLOAT_H
#define KS_MINIFLOAT_H
#include "core/base.h"

struct ks_minifloat {
    int exponent_bits, mantissa_bits;
};

/* Rounds to nearest. The value must be below the format's largest exponent. */
uint32_t ks_minifloat_encode(struct ks_minifloat format, double value);
/* The largest exponent decodes as NaN. */
double ks_minifloat_decode(struct ks_minifloat format, uint32_t bits);
#endif
