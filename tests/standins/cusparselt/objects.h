/* cuSPARSELt's objects. They live in the caller's memory and refer to each other by address, so
 * none may be moved, overwritten or destroyed while another depends on it.
 * SI_SPARSE_OLD selects the build that behaves like the releases before 0.8. */
#ifndef SI_SPARSE_OBJECTS_H
#define SI_SPARSE_OBJECTS_H
#include <cusparseLt.h>

#include "gpu/gemm.h"

enum { SI_SPARSE_CONFIGS = 4, SI_SPARSE_ALIGNMENT = 16 };

struct si_sparse_matmul {
    const cusparseLtMatDescriptor_t *matrices[4];
    struct si_shapes shapes;
    enum si_precision precision;
    bool structured_a; /* or else B is the structured one */
};

struct si_sparse_plan {
    struct si_sparse_matmul matmul;
    int config;
};

/* Fills the caller's struct to its full size and returns its state; NULL after a violation. */
void *si_sparse_add(const struct si_kind *kind, void *object);
/* The state of an intact object; NULL after a violation. */
void *si_sparse_get(const struct si_kind *kind, const void *object);
cusparseStatus_t si_sparse_destroy(const struct si_kind *kind, const void *object);
/* Checks the handle and its context. */
cusparseStatus_t si_sparse_enter(const cusparseLtHandle_t *handle);

/* These check the handle, the object and everything that it refers to. */
cusparseStatus_t si_sparse_matmul_get(struct si_sparse_matmul *out,
                                      const cusparseLtHandle_t *handle,
                                      const cusparseLtMatmulDescriptor_t *descriptor);
cusparseStatus_t si_sparse_plan_get(struct si_sparse_plan *out, const cusparseLtHandle_t *handle,
                                    const cusparseLtMatmulPlan_t *plan);

/* Checks the value of an attribute; false after a violation. */
bool si_sparse_check_value(int attribute, const void *value, size_t bytes, size_t expected_bytes);
#endif
