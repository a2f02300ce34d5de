#include "daemon/passes.h"

#include "core/conv.h"
#include "core/tactics.h"
#include "core/text.h"

#include <stdio.h>

typedef const struct ks_tactic *combination[KS_CONV_PASSES];

/* The row for the combination, which is added if new. */
static struct ks_tactic *add(struct ks_list *tactics, combination parts, struct ks_error *err)
{
    char name[KS_CONV_PASSES * (KS_MAX_TACTIC_NAME + 1)];
    snprintf(name, sizeof name, "%s" KS_PART_SEPARATOR "%s" KS_PART_SEPARATOR "%s", parts[0]->name,
             parts[1]->name, parts[2]->name);
    struct ks_tactic *whole = ks_tactics_find(tactics, name);
    if (whole)
        return whole;
    whole = ks_list_add(tactics, err);
    if (!whole || ks_text_set(&whole->name, name, err) ||
        ks_text_set(&whole->layer, parts[0]->layer, err))
        return NULL;
    whole->status = KS_TACTIC_OK;
    whole->time_ns = whole->workspace_bytes = whole->chosen = whole->sparse = 0;
    whole->fastest = whole->is_default = true;
    whole->tensor_core = parts[0]->tensor_core;
    for (size_t pass = 0; pass < KS_CONV_PASSES; pass++) {
        const struct ks_tactic *part = parts[pass];
        bool timed = whole->time_ns != KS_NULL && part->time_ns != KS_NULL;
        bool sized = whole->workspace_bytes != KS_NULL && part->workspace_bytes != KS_NULL;
        whole->time_ns = timed ? whole->time_ns + part->time_ns : KS_NULL;
        whole->workspace_bytes = sized ? whole->workspace_bytes + part->workspace_bytes : KS_NULL;
        whole->fastest &= part->fastest;
        whole->is_default &= part->is_default;
        whole->tensor_core = part->tensor_core == whole->tensor_core ? part->tensor_core : KS_NULL;
        if (part->status > whole->status) {
            whole->status = part->status;
            if (ks_text_set(&whole->reason, part->reason, err))
                return NULL;
        }
    }
    return whole;
}

static const struct ks_tactic *find_default(const struct ks_list *tactics)
{
    size_t i = tactics->count - 1;
    while (i && !((const struct ks_tactic *)ks_list_at(tactics, i))->is_default)
        i--;
    return ks_list_at(tactics, i);
}

/* False unless the name is that of one candidate of each pass. */
static bool find_named(combination out, const struct ks_run *passes, const char *name)
{
    for (size_t pass = 0; pass < KS_CONV_PASSES; pass++) {
        out[pass] = ks_tactics_find_part(&passes[pass].tactics, &name, pass + 1 == KS_CONV_PASSES);
        if (!out[pass])
            return false;
    }
    return true;
}

/* A search leaves its tactics fastest first. */
static int combine(struct ks_run *run, const struct ks_run *passes, struct ks_error *err)
{
    combination parts;
    for (size_t varied = 0; varied < KS_CONV_PASSES; varied++) {
        for (size_t i = 0; i < passes[varied].tactics.count; i++) {
            for (size_t pass = 0; pass < KS_CONV_PASSES; pass++)
                parts[pass] = ks_list_at(&passes[pass].tactics, pass == varied ? i : 0);
            if (!add(&run->tactics, parts, err))
                return -1;
        }
    }
    for (size_t pass = 0; pass < KS_CONV_PASSES; pass++)
        parts[pass] = find_default(&passes[pass].tactics);
    if (!add(&run->tactics, parts, err) ||
        (find_named(parts, passes, ks_json_text(run->head.params, "tactic")) &&
         !add(&run->tactics, parts, err)))
        return -1;
    ks_list_sort(&run->tactics, ks_tactics_by_time);
    return 0;
}

int ks_passes_search(struct ks_run *run, struct ks_arm *arm, struct ks_child *worker, json_t *cache,
                     struct ks_error *err)
{
    if (arm->workload != &ks_conv_workload ||
        !ks_text_is(ks_json_text(run->head.params, "pass"), ks_conv_pass_names[KS_CONV_PASSES]))
        return ks_search(run, arm, worker, cache, err);
    struct ks_run passes[KS_CONV_PASSES];
    bool failed = false;
    /* Backwards, since it is the gradients that a precision may lack. */
    for (size_t pass = KS_CONV_PASSES; pass--;) {
        struct ks_run *part = &passes[pass];
        ks_run_init(part);
        part->head.params = json_copy(run->head.params);
        part->head.environment = json_incref(run->head.environment);
        failed =
            failed ||
            ks_json_put(part->head.params, "pass", json_string(ks_conv_pass_names[pass]), err) ||
            ks_search(part, arm, worker, cache, err);
    }
    failed = failed || combine(run, passes, err);
    for (size_t pass = 0; pass < KS_CONV_PASSES; pass++)
        ks_run_clear(&passes[pass]);
    return failed ? -1 : 0;
}
