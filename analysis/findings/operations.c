/* Sums changes by their class of operation. */
#include "analysis/findings/changes.h"

#include "core/sort.h"

#include <math.h>

static const char *const plurals[][2] = {
    {"gemm", "GEMMs"},
    {"conv", "convolutions"},
    {"depthwise_conv", "depthwise convolutions"},
    {"pointwise_conv", "pointwise convolutions"},
    {"attention", "attention kernels"},
    {"norm", "normalisations"},
    {"softmax", "softmax kernels"},
    {"pool", "pooling kernels"},
    {"reduce", "reductions"},
    {"elementwise", "elementwise kernels"},
    {"layout", "layout kernels"},
    {"comm", "communication kernels"},
    {"optimizer", "optimiser kernels"},
    {"conversion", "conversions"},
};

const char *ks_say_operation(const char *name)
{
    for (size_t i = 0; i < KS_COUNT(plurals); i++)
        if (!strcmp(plurals[i][0], name))
            return plurals[i][1];
    return "unclassified kernels";
}

bool ks_is_classified(const struct ks_operation_time *operation)
{
    return strcmp(operation->name, "unknown") != 0 && strcmp(operation->name, "other") != 0;
}

/* One side's name may tell more of the same work than the other's. */
const char *ks_change_operation(const struct ks_change *change)
{
    const struct ks_item *base = change->item[0], *test = change->item[1];
    if (!base || !test)
        return ks_item_operation(base ? base : test);
    return ks_items_operation(base, test);
}

void ks_operation_times_add(struct ks_operation_times *times, const struct ks_change *change)
{
    const char *name = ks_change_operation(change);
    size_t at = 0;
    while (at < times->count && strcmp(times->each[at].name, name) != 0)
        at++;
    times->count += at == times->count;
    times->each[at].name = name;
    for (int s = 0; s < 2; s++)
        times->each[at].ns[s] += change->ns[s];
}

static int longer(const void *left, const void *right)
{
    const struct ks_operation_time *a = left, *b = right;
    return (a->ns[0] < b->ns[0]) - (a->ns[0] > b->ns[0]);
}

static int more_changed(const void *left, const void *right)
{
    const struct ks_operation_time *a = left, *b = right;
    double first = fabs(a->ns[1] - a->ns[0]), second = fabs(b->ns[1] - b->ns[0]);
    return first == second ? longer(a, b) : (first < second) - (first > second);
}

void ks_operation_times_sort(struct ks_operation_times *times, bool by_change)
{
    ks_sort(times->each, times->count, sizeof *times->each, by_change ? more_changed : longer);
}

json_t *ks_operation_times_json(const struct ks_operation_times *times,
                                const struct ks_explanation *of)
{
    json_auto_t *list = json_array();
    for (size_t i = 0; of->rows_compare && i < times->count; i++) {
        const double *ns = times->each[i].ns;
        if (json_array_append_new(
                list, json_pack("{ss so so so so}", "operation", times->each[i].name, "base_ns",
                                ks_json_from_ns(ns[0]), "test_ns", ks_json_from_ns(ns[1]),
                                "base_share", ks_json_from_real(ns[0] / of->side[0].ns), "speedup",
                                ks_json_from_real(ns[0] > 0 ? ns[0] / ns[1] : NAN))))
            return NULL;
    }
    return json_incref(list);
}
