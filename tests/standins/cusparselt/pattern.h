/* The structured sparsity pattern: 2:4 along k, or 1:2 for float. */
#ifndef SI_SPARSE_PATTERN_H
#define SI_SPARSE_PATTERN_H
#include "gpu/matrix.h"

/* Whether every row of `matrix` follows the pattern. */
bool si_pattern_holds(const struct si_matrix *matrix, struct si_content *content);
#endif
