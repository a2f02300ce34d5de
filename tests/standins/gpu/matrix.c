#include "gpu/matrix.h"

#include <inttypes.h>

#include "gpu/number.h"

/* A line is what is contiguous: a row in row-major order, or else a column. */
static int64_t line_length(const struct si_matrix *matrix)
{
    return matrix->row_major ? matrix->cols : matrix->rows;
}

static int64_t line_count(const struct si_matrix *matrix)
{
    return matrix->row_major ? matrix->rows : matrix->cols;
}

static int64_t batch_span(const struct si_matrix *matrix)
{
    return (line_count(matrix) - 1) * matrix->ld + line_length(matrix);
}

struct si_matrix si_matrix_op(struct si_matrix matrix, bool transpose)
{
    struct si_matrix result = matrix;
    if (transpose) {
        result.rows = matrix.cols;
        result.cols = matrix.rows;
        result.row_major = !matrix.row_major;
    }
    return result;
}

bool si_matrix_equal(const struct si_matrix *a, const struct si_matrix *b)
{
    return a->type == b->type && a->row_major == b->row_major && a->batches == b->batches &&
           a->rows == b->rows && a->cols == b->cols && a->ld == b->ld &&
           a->batch_stride == b->batch_stride;
}

size_t si_matrix_bytes(const struct si_matrix *matrix)
{
    return ((size_t)(matrix->batches - 1) * matrix->batch_stride + batch_span(matrix)) *
           si_type_bytes(matrix->type);
}

bool si_matrix_is_packed(const struct si_matrix *matrix)
{
    return si_matrix_bytes(matrix) ==
           si_type_bytes(matrix->type) * matrix->batches * matrix->rows * matrix->cols;
}

bool si_matrix_locate(const struct si_matrix *matrix, int64_t offset, int64_t *batch, int64_t *row,
                      int64_t *col)
{
    *batch = matrix->batches > 1 ? offset / matrix->batch_stride : 0;
    offset -= *batch * matrix->batch_stride;
    *(matrix->row_major ? row : col) = offset / matrix->ld;
    *(matrix->row_major ? col : row) = offset % matrix->ld;
    return *row < matrix->rows && *col < matrix->cols;
}

void si_matrix_read(const struct si_matrix *matrix, const struct si_content *content, int64_t batch,
                    int64_t row, int64_t col, int64_t count, void *out)
{
    size_t size = si_type_bytes(matrix->type), base = batch * matrix->batch_stride;
    if (matrix->row_major) {
        si_content_read(content, (base + row * matrix->ld + col) * size, out, count * size);
        return;
    }
    for (int64_t i = 0; i < count; i++)
        si_content_read(content, (base + (col + i) * matrix->ld + row) * size,
                        (uint8_t *)out + i * size, size);
}

bool si_matrix_check(const struct si_matrix *matrix, const char *what)
{
    if (si_type_bytes(matrix->type) == 0)
        return SI_REJECT(false, "%s has type %d, which is not modelled", what, matrix->type);
    if (matrix->rows < 1 || matrix->rows > INT32_MAX || matrix->cols < 1 ||
        matrix->cols > INT32_MAX)
        return SI_REJECT(false, "%s is %" PRId64 " by %" PRId64, what, matrix->rows, matrix->cols);
    if (matrix->ld < line_length(matrix) || matrix->ld > INT32_MAX)
        return SI_REJECT(false, "%s has ld %" PRId64 " for lines of %" PRId64, what, matrix->ld,
                         line_length(matrix));
    if (matrix->batches < 1 || matrix->batch_stride < 0)
        return SI_REJECT(false, "%s has a bad batch count or stride", what);
    return true;
}

bool si_shapes_check(const struct si_shapes *shapes)
{
    const struct si_matrix *a = &shapes->a, *b = &shapes->b, *c = &shapes->c, *d = &shapes->d;
    if (!si_matrix_check(a, "A") || !si_matrix_check(b, "B") || !si_matrix_check(c, "C") ||
        !si_matrix_check(d, "D"))
        return false;
    if (a->cols != b->rows || a->rows != d->rows || b->cols != d->cols)
        return SI_REJECT(false,
                         "dimensions disagree: op(A) %" PRId64 "x%" PRId64 ", op(B) %" PRId64
                         "x%" PRId64 ", D %" PRId64 "x%" PRId64,
                         a->rows, a->cols, b->rows, b->cols, d->rows, d->cols);
    if (c->rows != d->rows || c->cols != d->cols || c->type != d->type ||
        c->row_major != d->row_major)
        return SI_REJECT(false, "C and D differ in size, type or order");
    if (a->type != b->type)
        return SI_REJECT(false, "A and B differ in type");
    if (a->batches != d->batches || b->batches != d->batches || c->batches != d->batches)
        return SI_REJECT(false, "the batch counts differ");
    if (d->batches > 1 && d->batch_stride < batch_span(d))
        return SI_REJECT(false, "the batches of D overlap");
    return true;
}

bool si_shapes_check_8bit(const struct si_shapes *shapes)
{
    if (si_type_bytes(shapes->a.type) == 1 && (!shapes->a.row_major || shapes->b.row_major))
        return SI_REJECT(false, "8-bit inputs must be contiguous along k (TN in column order)");
    return true;
}
