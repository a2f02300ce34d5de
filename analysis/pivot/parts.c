/* Figures that need more of a run than its head. */
#include "analysis/pivot/grid.h"

#include <math.h>

/* The head is borrowed. */
static struct ks_run around(const struct ks_run_head *head)
{
    struct ks_run run = {.head = *head};
    for (int part = 0; part < KS_PARTS; part++)
        *ks_run_list(&run, part) = KS_LIST(*ks_run_parts[part].schema);
    return run;
}

static int load(struct ks_run *run, enum ks_part part, const struct ks_pivot *pivot,
                struct ks_error *err)
{
    return pivot->load(ks_run_list(run, part), run->head.id, part, pivot->context, err);
}

static void release(struct ks_run *run)
{
    for (int part = 0; part < KS_PARTS; part++)
        ks_list_free(ks_run_list(run, part));
}

int ks_grid_measure(double *out, const struct ks_grid *grid, const struct ks_run_head *head,
                    struct ks_error *err)
{
    *out = ks_quantity_of(&grid->quantity, head);
    if (grid->quantity.metric != KS_LAYERS || head->layer_ns != KS_NULL)
        return 0;
    struct ks_run run = around(head);
    int status = load(&run, KS_PART_LAYERS, grid->pivot, err);
    if (!status && ks_run_has_metric(&run, KS_LAYERS))
        *out = ks_run_share_in_layers(&run) * ks_kernel_time_ns(head) / grid->quantity.divisor;
    release(&run);
    return status;
}

int ks_grid_judge(struct ks_pair *out, const struct ks_grid *grid,
                  const struct ks_run_head *const heads[2], const struct ks_question *question,
                  bool estimated, struct ks_error *err)
{
    struct ks_run runs[] = {around(heads[0]), around(heads[1])};
    *out = ks_pair_judge(&runs[0], &runs[1], question);
    bool by_clock = out->metric <= KS_THROUGHPUT && out->verdict != KS_INCOMPARABLE;
    bool uncounted = heads[0]->iterations == KS_NULL && heads[1]->iterations == KS_NULL;
    bool failed = false;
    for (size_t side = 0; side < KS_COUNT(runs) && !failed; side++)
        failed = (estimated && load(&runs[side], KS_PART_ROUNDS, grid->pivot, err)) ||
                 (!by_clock && uncounted && load(&runs[side], KS_PART_KERNELS, grid->pivot, err)) ||
                 (!by_clock && question->metric != KS_KERNEL &&
                  load(&runs[side], KS_PART_LAYERS, grid->pivot, err));
    if (!failed)
        *out = ks_pair_judge(&runs[0], &runs[1], question);
    out->base = out->test = NULL;
    out->balance = (struct ks_balance){0};
    release(&runs[0]);
    release(&runs[1]);
    return -failed;
}
