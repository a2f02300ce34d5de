#include "daemon/execution.h"

#include "core/absorb.h"
#include "core/frame.h"
#include "core/text.h"
#include "daemon/fetch.h"

#include <math.h>
#include <unistd.h>

json_t *ks_execution_limits(const struct ks_arm *arm)
{
    const struct ks_task *task = arm->task;
    const struct ks_settings *settings = task->watch.settings;
    bool personal = task->watch.supervision == KS_PERSONAL;
    int64_t memory_bytes = settings->program_memory_mb == KS_NULL
                               ? sysconf(_SC_PHYS_PAGES) / 10 * 9 * sysconf(_SC_PAGESIZE)
                               : settings->program_memory_mb << 20;
    return json_pack("{so sb sb so so}", "device",
                     ks_record_to_json(&ks_device_schema, arm->seat->device), "personal", personal,
                     "all_devices", task->all_devices, "max_memory_bytes",
                     ks_json_from_int(personal ? KS_NULL : memory_bytes), "max_scratch_bytes",
                     ks_json_from_int(personal ? KS_NULL : settings->program_scratch_mb << 20));
}

static int take_findings(struct ks_run *run, struct ks_child *child, const char *pass,
                         struct ks_error *err)
{
    struct ks_run found;
    ks_run_init(&found);
    int status = ks_fetch_run(&found, child, err);
    if (!status && ks_text_is(pass, "traced")) {
        ks_run_take_capture(run, &found);
        ks_run_swap_part(run, &found, KS_PART_LAYERS);
    }
    if (!status && ks_text_is(pass, "logged"))
        ks_run_swap_part(run, &found, KS_PART_TACTICS);
    if (!status && (ks_run_update(&run->head.notes, found.head.notes, err) ||
                    ks_run_update(&run->head.environment, found.head.environment, err)))
        status = -1;
    ks_run_clear(&found);
    return status;
}

/* NaN for none. */
static double limit_of(const struct ks_arm *arm)
{
    double limit_s = ks_json_real(arm->program, "limit_s");
    return isnan(limit_s) && arm->task->store ? arm->task->watch.settings->step_timeout_s : limit_s;
}

int ks_execute_begin(struct ks_arm *arm, const char *pass, bool first, struct ks_error *err)
{
    const struct ks_task *task = arm->task;
    double limit_s = limit_of(arm);
    /* On the CPU it holds no GPU's lock. But where `trace` fell back to the CPU because a GPU
     * cannot be traced, the program is still the person's to run as it is. */
    bool hide_gpus = task->store || ks_text_is(task->spec.device, "cpu");
    json_auto_t *request = json_pack(
        "{ss so ss sO sb sb}", "op", "execute", "limit_ns",
        isnan(limit_s) ? json_null() : json_integer(llround(limit_s * (double)KS_S)), "pass", pass,
        "program", arm->program, "show_output", first, "hide_gpus", hide_gpus);
    if (json_object_update_new(request, ks_execution_limits(arm)))
        return ks_fail_memory(err);
    if (ks_child_start(arm->child, &task->watch, err))
        return -1;
    arm->child->patient = true;
    return ks_child_send(arm->child, json_incref(request), err);
}

int ks_execute_end(json_t **reply, struct ks_arm *arm, const char *pass, bool first,
                   struct ks_error *err)
{
    /* The worker stops the program itself, and then needs time to read its trace. */
    double wait_s = limit_of(arm) + arm->task->watch.settings->step_timeout_s;
    int status = ks_child_await(reply, arm->child,
                                isnan(wait_s) ? INT64_MAX : llround(wait_s * (double)KS_S), err);
    const json_t *failure = json_object_get(*reply, "failure");
    if (!status && (first || !json_is_object(failure) || ks_text_is(pass, "logged")))
        status = take_findings(arm->run, arm->child, pass, err);
    ks_child_stop(arm->child);
    return status ? -1 : ks_frame_check(failure, err);
}

int ks_execute(json_t **reply, struct ks_arm *arm, const char *pass, bool first,
               struct ks_error *err)
{
    *reply = NULL;
    return ks_execute_begin(arm, pass, first, err) ? -1
                                                   : ks_execute_end(reply, arm, pass, first, err);
}
