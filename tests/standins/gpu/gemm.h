/* What dense and sparse matmuls share: their duration, their faults and their lazy result. */
#ifndef SI_GEMM_H
#define SI_GEMM_H
#include "gpu/matrix.h"
#include "gpu/memory.h"

struct si_gemm {
    struct si_tactic tactic;
    struct si_shapes shapes;
    double alpha, beta;
    struct si_range a, b, c, d; /* c is unused when beta is 0 */
    struct si_range workspace;  /* 0 bytes when none is needed */
    /* Borrowed; if set, the values of an operand whose range holds it in compressed form. */
    struct si_content *expanded_a, *expanded_b;
};

bool si_device_supports(enum si_precision precision);
/* Resolves C and D, given the shapes and beta. */
CUresult si_gemm_set_output(struct si_gemm *gemm, const void *c, size_t c_alignment, const void *d,
                            size_t d_alignment);
/* The main kernel, still unnamed, of a candidate that takes `factor` times the model's time. */
struct si_work si_gemm_kernel(const struct si_gemm *gemm, double factor, int tile_m, int tile_n);
/* A short kernel that prepares or finishes a matmul. */
struct si_work si_helper_kernel(const char *name);
CUresult si_gemm_launch(const struct si_gemm *gemm, struct si_stream *stream, struct si_work *works,
                        size_t count);
#endif
