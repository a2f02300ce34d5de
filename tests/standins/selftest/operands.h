/* Matrices of small integers, which every type holds exactly, and the check of their product.
 * Shares no code with the stand-ins' own arithmetic. */
#ifndef SI_OPERANDS_H
#define SI_OPERANDS_H
#include <library_types.h>

#include "selftest/harness.h"

/* Rows and columns are those of the matrix as multiplied, however it is stored. */
struct operand {
    cudaDataType type;
    int rows, cols, batches;
    bool row_major;
    int padding; /* elements after each line */
    int seed;
    bool pruned_rows, pruned_cols; /* every other element along a row, or a column, is zero */
    void *device;                  /* set by operand_upload */
};

int64_t operand_ld(const struct operand *operand);
int64_t operand_stride(const struct operand *operand);
/* Allocates, fills and synchronises. */
void operand_upload(struct operand *operand);
/* Asserts that D holds alpha A B + beta (what was uploaded to D) and kept its padding. */
void expect_product(const struct operand *a, const struct operand *b, const struct operand *d,
                    int alpha, int beta);
/* The milliseconds that `count` calls of `launch` keep `stream` busy, divided by `count`. */
double time_launches(void (*launch)(void), int count);
#endif
