#include "cusparselt/pattern.h"

#include <stdlib.h>

#include "gpu/number.h"

/* Looks at bits instead of values, since a large operand has tens of millions of elements. */
static bool row_holds(cudaDataType type, const void *row, int64_t count)
{
    const uint32_t *words = row;
    const uint16_t *halves = row;
    const uint8_t *bytes = row;
    uint8_t mask = type == CUDA_R_8I ? 0xff : 0x7f; /* negative zero is zero */
    size_t size = si_type_bytes(type);
    int group = size == 4 ? 2 : 4;
    for (int64_t start = 0; start < count; start += group) {
        int nonzero = 0;
        for (int64_t i = start; i < start + group; i++) {
            if (size == 4)
                nonzero += (words[i] & 0x7fffffff) != 0;
            else
                nonzero += (size == 2 ? halves[i] & 0x7fff : bytes[i] & mask) != 0;
        }
        if (nonzero > group / 2)
            return false;
    }
    return true;
}

bool si_pattern_holds(const struct si_matrix *matrix, struct si_content *content)
{
    /* A client compresses the same operand once per config. */
    static struct si_matrix passed_matrix;
    static struct si_content *passed;
    if (passed && si_matrix_equal(matrix, &passed_matrix) && si_content_same(content, passed))
        return true;

    bool holds = true;
    void *row = si_alloc(matrix->cols * si_type_bytes(matrix->type));
    for (int64_t i = 0; holds && i < matrix->batches * matrix->rows; i++) {
        si_matrix_read(matrix, content, i / matrix->rows, i % matrix->rows, 0, matrix->cols, row);
        holds = row_holds(matrix->type, row, matrix->cols);
    }
    free(row);
    if (holds) {
        si_content_release(passed);
        passed = si_content_keep(content);
        passed_matrix = *matrix;
    }
    return holds;
}
