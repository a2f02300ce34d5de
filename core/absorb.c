#include "core/absorb.h"

#include "core/text.h"

void ks_run_swap_part(struct ks_run *a, struct ks_run *b, enum ks_part part)
{
    struct ks_list kept = *ks_run_list(a, part);
    *ks_run_list(a, part) = *ks_run_list(b, part);
    *ks_run_list(b, part) = kept;
}

void ks_run_take_capture(struct ks_run *run, struct ks_run *from)
{
    struct ks_run_head *to = &run->head;
    const struct ks_run_head *found = &from->head;
    ks_run_swap_part(run, from, KS_PART_KERNELS);
    ks_run_swap_part(run, from, KS_PART_TIMELINE);
    json_decref(to->libraries);
    to->libraries = json_incref(found->libraries);
    to->capture = found->capture;
    to->iterations = found->iterations;
    to->launches = found->launches;
    to->kernel_ns = found->kernel_ns;
    to->busy_ns = found->busy_ns;
    to->copy_ns = found->copy_ns;
    to->idle_ns = found->idle_ns;
    to->outside_launches = found->outside_launches;
    to->outside_ns = found->outside_ns;
    to->processes = found->processes;
    to->excluded_launches = found->excluded_launches;
    json_object_del(to->notes, "capture");
}

int ks_run_update(json_t **object, json_t *from, struct ks_error *err)
{
    if (!json_object_size(from))
        return 0;
    if (!*object)
        *object = json_object();
    return json_object_update(*object, from) ? ks_fail_memory(err) : 0;
}

int ks_run_absorb(struct ks_run *run, struct ks_run *from, struct ks_error *err)
{
    struct ks_run_head *to = &run->head;
    const struct ks_run_head *found = &from->head;
    if (!run->kernels.count && found->capture != KS_NULL && found->capture != KS_CAPTURE_UNTRACED) {
        ks_run_take_capture(run, from);
        to->warmup_iterations = found->warmup_iterations;
    }
    if (from->layers.count &&
        (!run->layers.count || (to->layer_ns == KS_NULL && found->layer_ns != KS_NULL))) {
        ks_run_swap_part(run, from, KS_PART_LAYERS);
        to->layer_ns = found->layer_ns;
    }
    if (!run->tactics.count)
        ks_run_swap_part(run, from, KS_PART_TACTICS);
    if (found->sparse_eligible != KS_NULL || found->sparse_chosen != KS_NULL) {
        to->sparse_eligible = found->sparse_eligible;
        to->sparse_chosen = found->sparse_chosen;
        to->sparse_chosen_listed = found->sparse_chosen_listed;
    }
    return (found->tactic && ks_text_set(&to->tactic, found->tactic, err)) ||
                   ks_run_update(&to->notes, found->notes, err) ||
                   ks_run_update(&to->environment, found->environment, err)
               ? -1
               : 0;
}
