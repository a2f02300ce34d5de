/* cuSPARSELt's algorithm selections and plans. */
#include <string.h>

#include "cusparselt/objects.h"

struct selection {
    const cusparseLtMatmulDescriptor_t *matmul;
    int attributes[CUSPARSELT_MATMUL_SPLIT_K_BUFFERS + 1];
};

struct plan {
    const cusparseLtMatmulDescriptor_t *matmul;
    const cusparseLtMatmulAlgSelection_t *selection;
    int config;
};

#ifdef SI_SPARSE_OLD
enum { SELECTION_HAS_DESTROY = false };
#else
enum { SELECTION_HAS_DESTROY = true };
#endif
static const struct si_kind selection_kind = {"cuSPARSELt selection", sizeof(struct selection),
                                              SELECTION_HAS_DESTROY, false};
static const struct si_kind plan_kind = {"cuSPARSELt plan", sizeof(struct plan), true, false};

cusparseStatus_t cusparseLtMatmulAlgSelectionInit(const cusparseLtHandle_t *handle,
                                                  cusparseLtMatmulAlgSelection_t *object,
                                                  const cusparseLtMatmulDescriptor_t *descriptor,
                                                  cusparseLtMatmulAlg_t algorithm)
{
    SI_CALL;
    struct si_sparse_matmul matmul;
    SI_TRY(si_sparse_matmul_get(&matmul, handle, descriptor));
    if (algorithm != CUSPARSELT_MATMUL_ALG_DEFAULT)
        return SI_REJECT(CUSPARSE_STATUS_INVALID_VALUE, "there is no algorithm %d", algorithm);
    enum si_fault fault = si_fault_peek(&(struct si_tactic){matmul.precision, true, SI_UNSET});
    if (fault == SI_FAULT_NOT_SUPPORTED)
        return CUSPARSE_STATUS_NOT_SUPPORTED;
    struct selection *selection = si_sparse_add(&selection_kind, object);
    if (!selection)
        return CUSPARSE_STATUS_INVALID_VALUE;
    selection->matmul = descriptor;
    selection->attributes[CUSPARSELT_MATMUL_ALG_CONFIG_MAX_ID] =
        fault == SI_FAULT_NO_CANDIDATES ? 0 : SI_SPARSE_CONFIGS;
    selection->attributes[CUSPARSELT_MATMUL_SEARCH_ITERATIONS] = 5;
    selection->attributes[CUSPARSELT_MATMUL_SPLIT_K] = 1;
    selection->attributes[CUSPARSELT_MATMUL_SPLIT_K_MODE] = CUSPARSELT_SPLIT_K_MODE_ONE_KERNEL;
    return CUSPARSE_STATUS_SUCCESS;
}

#ifndef SI_SPARSE_OLD
cusparseStatus_t cusparseLtMatmulAlgSelectionDestroy(const cusparseLtMatmulAlgSelection_t *object)
{
    SI_CALL;
    return si_sparse_destroy(&selection_kind, object);
}
#endif

static cusparseStatus_t get_attributes(int **out, const cusparseLtHandle_t *handle,
                                       const cusparseLtMatmulAlgSelection_t *object,
                                       cusparseLtMatmulAlgAttribute_t attribute, const void *value,
                                       size_t bytes)
{
    SI_TRY(si_sparse_enter(handle));
    struct selection *selection = si_sparse_get(&selection_kind, object);
    if (!selection || !si_sparse_check_value(attribute, value, bytes, sizeof(int)))
        return CUSPARSE_STATUS_INVALID_VALUE;
    if (attribute >= SI_COUNT(selection->attributes))
        return SI_REJECT(CUSPARSE_STATUS_INVALID_VALUE, "there is no attribute %d", attribute);
    *out = selection->attributes;
    return CUSPARSE_STATUS_SUCCESS;
}

static bool is_settable(cusparseLtMatmulAlgAttribute_t attribute, int number, int configs)
{
    switch (attribute) {
    case CUSPARSELT_MATMUL_ALG_CONFIG_ID:
        return number >= 0 && number < configs;
    case CUSPARSELT_MATMUL_SEARCH_ITERATIONS:
        return number > 0;
    case CUSPARSELT_MATMUL_SPLIT_K:
        return number == 1 || number == -1;
    case CUSPARSELT_MATMUL_SPLIT_K_MODE:
        return number > CUSPARSELT_INVALID_MODE && number <= CUSPARSELT_STREAMK;
    case CUSPARSELT_MATMUL_SPLIT_K_BUFFERS:
        return number == 0;
    default:
        return false;
    }
}

cusparseStatus_t cusparseLtMatmulAlgSetAttribute(const cusparseLtHandle_t *handle,
                                                 cusparseLtMatmulAlgSelection_t *object,
                                                 cusparseLtMatmulAlgAttribute_t attribute,
                                                 const void *value, size_t bytes)
{
    SI_CALL;
    int *attributes, number;
    SI_TRY(get_attributes(&attributes, handle, object, attribute, value, bytes));
    memcpy(&number, value, sizeof number);
    int configs = attributes[CUSPARSELT_MATMUL_ALG_CONFIG_MAX_ID];
    /* The header leaves open whether the maximum is itself an id, so trying it is fair. */
    if (attribute == CUSPARSELT_MATMUL_ALG_CONFIG_ID && number == configs)
        return CUSPARSE_STATUS_INVALID_VALUE;
    if (!is_settable(attribute, number, configs))
        return SI_REJECT(CUSPARSE_STATUS_INVALID_VALUE, "attribute %d cannot be set to %d",
                         attribute, number);
    attributes[attribute] = number;
    return CUSPARSE_STATUS_SUCCESS;
}

cusparseStatus_t cusparseLtMatmulAlgGetAttribute(const cusparseLtHandle_t *handle,
                                                 const cusparseLtMatmulAlgSelection_t *object,
                                                 cusparseLtMatmulAlgAttribute_t attribute,
                                                 void *value, size_t bytes)
{
    SI_CALL;
    int *attributes;
    SI_TRY(get_attributes(&attributes, handle, object, attribute, value, bytes));
    memcpy(value, &attributes[attribute], bytes);
    return CUSPARSE_STATUS_SUCCESS;
}

cusparseStatus_t cusparseLtMatmulPlanInit(const cusparseLtHandle_t *handle,
                                          cusparseLtMatmulPlan_t *object,
                                          const cusparseLtMatmulDescriptor_t *descriptor,
                                          const cusparseLtMatmulAlgSelection_t *selection_object)
{
    SI_CALL;
    struct si_sparse_matmul matmul;
    SI_TRY(si_sparse_matmul_get(&matmul, handle, descriptor));
    const struct selection *selection = si_sparse_get(&selection_kind, selection_object);
    if (!selection)
        return CUSPARSE_STATUS_INVALID_VALUE;
    if (selection->matmul != descriptor)
        return SI_REJECT(CUSPARSE_STATUS_INVALID_VALUE, "the selection is for another matmul");
    if (selection->attributes[CUSPARSELT_MATMUL_ALG_CONFIG_MAX_ID] == 0)
        return CUSPARSE_STATUS_NOT_SUPPORTED;
    int config = selection->attributes[CUSPARSELT_MATMUL_ALG_CONFIG_ID];
    struct plan *plan = si_sparse_add(&plan_kind, object);
    if (!plan)
        return CUSPARSE_STATUS_INVALID_VALUE;
    *plan = (struct plan){descriptor, selection_object, config};
    return CUSPARSE_STATUS_SUCCESS;
}

cusparseStatus_t cusparseLtMatmulPlanDestroy(const cusparseLtMatmulPlan_t *object)
{
    SI_CALL;
    return si_sparse_destroy(&plan_kind, object);
}

/* A search on a plan shows its winner in the selection, so a real plan does not hold a copy. */
cusparseStatus_t si_sparse_plan_get(struct si_sparse_plan *out, const cusparseLtHandle_t *handle,
                                    const cusparseLtMatmulPlan_t *object)
{
    const struct plan *plan = si_sparse_get(&plan_kind, object);
    const struct selection *selection =
        plan ? si_sparse_get(&selection_kind, plan->selection) : NULL;
    if (!selection)
        return CUSPARSE_STATUS_INVALID_VALUE;
    if (selection->attributes[CUSPARSELT_MATMUL_ALG_CONFIG_ID] != plan->config)
        return SI_REJECT(CUSPARSE_STATUS_INVALID_VALUE, "the selection changed under its plan");
    out->config = plan->config;
    return si_sparse_matmul_get(&out->matmul, handle, plan->matmul);
}
