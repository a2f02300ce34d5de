#include "selftest/operands.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { PADDING_BYTE = 0x11 };

static size_t element_bytes(cudaDataType type)
{
    if (type == CUDA_R_32F || type == CUDA_R_32I)
        return 4;
    return type == CUDA_R_16F || type == CUDA_R_16BF ? 2 : 1;
}

/* Rounds to nearest even by rearranging the bits of a float; no subnormals, little-endian. */
static void encode(cudaDataType type, void *out, int value)
{
    float real = (float)value;
    uint32_t bits;
    memcpy(&bits, &real, sizeof bits);
    if (type == CUDA_R_32I || type == CUDA_R_8I) {
        bits = value;
    } else if (type != CUDA_R_32F && value != 0) {
        int width = 8 * (int)element_bytes(type);
        int mantissa = type == CUDA_R_16F ? 10 : type == CUDA_R_16BF ? 7 : 3;
        uint32_t bias = (1U << (width - mantissa - 2)) - 1, dropped = 23 - mantissa;
        uint32_t magnitude = (bits & 0x7fffffff) - ((127 - bias) << 23);
        magnitude += (1U << (dropped - 1)) - 1 + (magnitude >> dropped & 1);
        bits = bits >> 31 << (width - 1) | magnitude >> dropped;
    }
    memcpy(out, &bits, element_bytes(type));
}

static int value_at(const struct operand *operand, int batch, int row, int col)
{
    if ((operand->pruned_rows && (row + col) % 2) || (operand->pruned_cols && row % 2))
        return 0;
    return (operand->seed + 5 * batch + 3 * row + col * col + row * col) % 15 - 7;
}

int64_t operand_ld(const struct operand *operand)
{
    return (operand->row_major ? operand->cols : operand->rows) + operand->padding;
}

int64_t operand_stride(const struct operand *operand)
{
    return operand_ld(operand) * (operand->row_major ? operand->rows : operand->cols);
}

static size_t operand_bytes(const struct operand *operand)
{
    return operand->batches * operand_stride(operand) * element_bytes(operand->type);
}

/* The bytes of alpha A B + beta `matrix` in the layout of `matrix`; the caller frees them. */
static uint8_t *render(const struct operand *a, const struct operand *b,
                       const struct operand *matrix, int alpha, int beta)
{
    uint8_t *image = malloc(operand_bytes(matrix));
    if (!image)
        abort();
    memset(image, PADDING_BYTE, operand_bytes(matrix));
    for (int i = 0; i < matrix->batches * matrix->rows * matrix->cols; i++) {
        int col = i % matrix->cols, row = i / matrix->cols % matrix->rows;
        int batch = i / matrix->cols / matrix->rows;
        int value = beta * value_at(matrix, batch, row, col);
        for (int k = 0; a && k < a->cols; k++)
            value += alpha * value_at(a, batch, row, k) * value_at(b, batch, k, col);
        int64_t ld = operand_ld(matrix);
        int64_t at =
            batch * operand_stride(matrix) + (matrix->row_major ? row * ld + col : col * ld + row);
        encode(matrix->type, image + at * element_bytes(matrix->type), value);
    }
    return image;
}

void operand_upload(struct operand *operand)
{
    uint8_t *image = render(NULL, NULL, operand, 0, 1);
    size_t bytes = operand_bytes(operand), first = bytes / 3; /* splits an element in two */
    CUdeviceptr address = device_alloc(bytes);
    OK(cuMemcpyHtoD(address, image, first));
    OK(cuMemcpyHtoD(address + first, image + first, bytes - first));
    OK(cuCtxSynchronize());
    operand->device = (void *)address;
    free(image);
}

void expect_product(const struct operand *a, const struct operand *b, const struct operand *d,
                    int alpha, int beta)
{
    uint8_t *expected = render(a, b, d, alpha, beta), *found = malloc(operand_bytes(d));
    OK(cuStreamSynchronize(stream));
    OK(cuMemcpyDtoH(found, (CUdeviceptr)d->device, operand_bytes(d)));
    assert_memory_equal(found, expected, operand_bytes(d));
    free(found);
    free(expected);
}

double time_launches(void (*launch)(void), int count)
{
    /* The memset keeps the stream busy for 13 ms, so the host's own pace does not show. */
    static const size_t hold_bytes = 32ULL << 30;
    CUdeviceptr hold;
    CUevent start, end;
    float elapsed_ms, least_ms = INFINITY;
    OK(cuMemAlloc(&hold, hold_bytes));
    OK(cuEventCreate(&start, 0));
    OK(cuEventCreate(&end, 0));
    for (int attempt = 0; attempt < 3; attempt++) {
        OK(cuMemsetD8Async(hold, 0, hold_bytes, stream));
        OK(cuEventRecord(start, stream));
        for (int i = 0; i < count; i++)
            launch();
        OK(cuEventRecord(end, stream));
        OK(cuEventSynchronize(end));
        OK(cuEventElapsedTime(&elapsed_ms, start, end));
        least_ms = fminf(least_ms, elapsed_ms);
    }
    OK(cuEventDestroy(start));
    OK(cuEventDestroy(end));
    OK(cuMemFree(hold));
    return (double)least_ms / count;
}
