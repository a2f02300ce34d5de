#include "daemon/execution.h"

#include "core/absorb.h"
#include "core/frame.h"
#include "core/text.h"
#include "daemon/fetch.h"

#include <math.h>
#include <unistd.h>

static json_t *request_for(const struct ks_arm *arm, const char *pass, bool show_output,
                           int64_t limit_ns)
{
    const struct ks_task *task = arm->task;
    const struct ks_settings *settings = task->watch.settings;
    bool personal = task->watch.supervision == KS_PERSONAL;
    int64_t memory_bytes = settings->program_memory_mb == KS_NULL
                               ? sysconf(_SC_PHYS_PAGES) / 10 * 9 * sysconf(_SC_PAGESIZE)
                               : settings->program_memory_mb << 20;
    return json_pack("{ss so ss so sO sb sb sb so so}", "op", "execute", "limit_ns",
                     ks_json_from_int(limit_ns), "pass", pass, "device",
                     ks_record_to_json(&ks_device_schema, task->device), "program", arm->program,
                     "personal", personal, "all_devices", task->all_devices, "show_output",
                     show_output, "max_memory_bytes",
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

int ks_execute(json_t **reply, struct ks_arm *arm, const char *pass, bool first,
               struct ks_error *err)
{
    const struct ks_task *task = arm->task;
    struct ks_watch watch = task->watch;
    struct ks_child child;
    double limit_s = ks_json_real(arm->program, "limit_s"), step_s = watch.settings->step_timeout_s;
    if (isnan(limit_s) && task->store)
        limit_s = step_s;
    int64_t limit_ns = isnan(limit_s) ? KS_NULL : llround(limit_s * (double)KS_S);
    watch.patient = true;
    *reply = NULL;
    if (ks_child_start(&child, &watch, err))
        return -1;
    /* The worker stops the program itself, and then needs time to read its trace. */
    int status =
        ks_child_ask(reply, &child, request_for(arm, pass, first, limit_ns),
                     isnan(limit_s) ? INT64_MAX : llround((limit_s + step_s) * (double)KS_S), err);
    const json_t *failure = json_object_get(*reply, "failure");
    if (!status && (first || !json_is_object(failure) || ks_text_is(pass, "logged")))
        status = take_findings(arm->run, &child, pass, err);
    ks_child_stop(&child);
    return status ? -1 : ks_frame_check(failure, err);
}
