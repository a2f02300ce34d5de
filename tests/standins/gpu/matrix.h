/* How a batch of matrices lies in memory. Offsets and strides count elements. */
#ifndef SI_MATRIX_H
#define SI_MATRIX_H
#include <library_types.h>

#include "gpu/content.h"

struct si_matrix {
    cudaDataType type;
    bool row_major;
    int32_t batches;
    int64_t rows, cols, ld, batch_stride;
};

/* D = alpha A B + beta C, with any transposition already applied to A and B. */
struct si_shapes {
    struct si_matrix a, b, c, d;
};

/* The same memory, read as the transpose if `transpose` is set. */
struct si_matrix si_matrix_op(struct si_matrix matrix, bool transpose);
bool si_matrix_equal(const struct si_matrix *a, const struct si_matrix *b);
/* From the first element to the last. */
size_t si_matrix_bytes(const struct si_matrix *matrix);
/* Whether every byte between the first element and the last belongs to the matrix. */
bool si_matrix_is_packed(const struct si_matrix *matrix);
/* Finds the element at `offset`; false in padding. Only for batches that do not overlap. */
bool si_matrix_locate(const struct si_matrix *matrix, int64_t offset, int64_t *batch, int64_t *row,
                      int64_t *col);
/* Copies `count` elements of a row, starting at `col`. */
void si_matrix_read(const struct si_matrix *matrix, const struct si_content *content, int64_t batch,
                    int64_t row, int64_t col, int64_t count, void *out);

/* These return false after a violation. */
bool si_matrix_check(const struct si_matrix *matrix, const char *what);
bool si_shapes_check(const struct si_shapes *shapes);
/* Whether both inputs run along k in memory, which is all that 8-bit kernels can read. */
bool si_shapes_check_8bit(const struct si_shapes *shapes);
#endif
