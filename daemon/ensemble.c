#include "daemon/ensemble.h"

#include "core/absorb.h"
#include "core/clock.h"
#include "core/text.h"

#include <math.h>
#include <stdlib.h>

static const json_t *names_of(const struct ks_arm *arm)
{
    return arm->task->spec.arm_specs[arm->run->head.arm].devices;
}

static struct ks_seat *seat_at(const struct ks_arm *arm, size_t index)
{
    return ks_task_seat(arm->task, json_string_value(json_array_get(names_of(arm), index)));
}

/* The first devices take what is left over. KS_NULL if there is no batch to split. */
static int64_t share_at(const struct ks_arm *arm, size_t index)
{
    int64_t batch = ks_json_int(arm->run->head.params, "batch"),
            count = (int64_t)json_array_size(names_of(arm));
    return batch > 0 ? batch / count + ((int64_t)index < batch % count) : KS_NULL;
}

/* Like devices are "2 x MODEL", so that they pair with neither one such device nor four. */
static int name_devices(struct ks_arm *arm, struct ks_error *err)
{
    struct ks_run_head *head = &arm->run->head;
    struct ks_buf texts[] = {KS_BUF(1 << 16), KS_BUF(1 << 16), KS_BUF(1 << 16)};
    char **slots[] = {&head->device_name, &head->device_uuid, &head->device};
    size_t count = json_array_size(names_of(arm));
    bool alike = true;
    int status = (head->devices = json_object()) ? 0 : ks_fail_memory(err);
    for (size_t i = 0; i < count && !status; i++) {
        const struct ks_device *device = seat_at(arm, i)->device;
        const char *values[] = {device->name, device->uuid, device->model};
        alike &= ks_text_is(device->model, seat_at(arm, 0)->device->model);
        for (size_t k = 0; k < KS_COUNT(texts); k++)
            ks_buf_printf(&texts[k], "%s%s", i ? "+" : "", values[k]);
        status = ks_json_put(head->devices, device->name,
                             json_pack("{ss ss so sn sn}", "uuid", device->uuid, "model",
                                       device->model, "batch", ks_json_from_int(share_at(arm, i)),
                                       "latency_ns", "throughput"),
                             err);
    }
    if (alike) {
        ks_buf_free(&texts[2]);
        ks_buf_printf(&texts[2], "%zu x %s", count, seat_at(arm, 0)->device->model);
    }
    for (size_t k = 0; k < KS_COUNT(texts); k++) {
        status = status ? status : ks_text_set(slots[k], ks_buf_text(&texts[k]), err);
        ks_buf_free(&texts[k]);
    }
    return status;
}

int ks_ensemble_form(struct ks_arm *arm, struct ks_error *err)
{
    const struct ks_run_head *head = &arm->run->head;
    size_t count = json_array_size(names_of(arm));
    if (!count)
        return 0;
    arm->members = calloc(count, sizeof *arm->members);
    if (!arm->members)
        return ks_fail_memory(err);
    for (size_t i = 0; i < count && share_at(arm, i); i++) {
        struct ks_member *member = &arm->members[arm->member_count++];
        ks_run_init(&member->run);
        if (ks_arm_init(&member->arm, &member->run, arm->task, seat_at(arm, i), (size_t)head->point,
                        (size_t)head->arm, head->pairing, err) ||
            (share_at(arm, i) > 0 &&
             ks_json_put(member->run.head.params, "batch", json_integer(share_at(arm, i)), err)))
            return -1;
        member->arm.child = &member->child;
    }
    return name_devices(arm, err);
}

void ks_ensemble_split_items(struct ks_arm *arm)
{
    for (size_t i = 0; i < arm->member_count && share_at(arm, i) > 0; i++)
        arm->members[i].arm.work.items = arm->work.items * (double)share_at(arm, i) /
                                         (double)ks_json_int(arm->run->head.params, "batch");
}

void ks_ensemble_clear(struct ks_arm *arm)
{
    for (struct ks_member *member = arm->members; arm->member_count;
         arm->member_count--, member++) {
        ks_child_stop(&member->child);
        ks_arm_clear(&member->arm);
        ks_run_clear(&member->run);
    }
    free(arm->members);
    arm->members = NULL;
}

void ks_ensemble_review(struct ks_arm *arm)
{
    static const enum ks_code codes[] = {[KS_RUN_OUT_OF_MEMORY] = KS_E_NO_MEMORY,
                                         [KS_RUN_UNSUPPORTED] = KS_E_UNSUPPORTED,
                                         [KS_RUN_FAILED] = KS_E_FAILED};
    for (size_t i = 0; i < arm->member_count && ks_arm_is_alive(arm); i++) {
        const struct ks_run_head *head = &arm->members[i].run.head;
        struct ks_error why;
        if (head->status == KS_RUN_OK)
            continue;
        ks_error_set(&why, codes[head->status], "on %s: %s", head->device_name, head->reason);
        ks_arm_fail(arm, &why);
    }
}

int ks_ensemble_add_round(struct ks_arm *arm, struct ks_error *err)
{
    struct ks_round *whole = ks_list_add(&arm->run->rounds, err);
    if (!whole)
        return -1;
    whole->throughput = 0;
    for (size_t i = 0; i < arm->member_count; i++) {
        const struct ks_round *round =
            ks_list_at(&arm->members[i].run.rounds, arm->run->rounds.count - 1);
        whole->throughput += ks_arm_rate(&arm->members[i].arm, round);
        whole->build = round->build;
        if (round->latency_ns > whole->latency_ns) {
            whole->latency_ns = round->latency_ns;
            whole->iterations = round->iterations;
        }
    }
    return 0;
}

static void add_up(struct ks_run_head *whole, const struct ks_run_head *part, bool first)
{
    if (part->latency_ns.median > whole->latency_ns.median)
        whole->latency_ns = part->latency_ns;
    whole->throughput = (first ? 0 : whole->throughput) + part->throughput;
    whole->tflops = (first ? 0 : whole->tflops) + part->tflops;
    whole->gbps = (first ? 0 : whole->gbps) + part->gbps;
    whole->check_error = fmax(whole->check_error, part->check_error);
    whole->resolution_ns = ks_max(whole->resolution_ns, part->resolution_ns);
    whole->temperature_c = ks_max(whole->temperature_c, part->temperature_c);
    whole->memory_bytes = ks_max(whole->memory_bytes, part->memory_bytes);
    whole->device_shared = ks_max(whole->device_shared, part->device_shared);
}

static int take_first(struct ks_arm *arm, struct ks_error *err)
{
    struct ks_run *first = &arm->members[0].run;
    struct ks_run_head *head = &arm->run->head;
    const struct ks_run_head *from = &first->head;
    head->schedule = from->schedule;
    head->stopped = from->stopped;
    head->round_count = from->round_count;
    head->iterations = from->iterations;
    head->warmup_iterations = from->warmup_iterations;
    head->capture = from->capture;
    head->sm_mhz = from->sm_mhz;
    head->tracing = from->tracing;
    ks_run_swap_part(arm->run, first, KS_PART_TELEMETRY);
    if (json_object_update_missing(head->params, from->params))
        return ks_fail_memory(err);
    bool together = arm->workload->kind == KS_BUILTIN || arm->workload->kind == KS_RESIDENT;
    return ks_run_absorb(arm->run, first, err) ||
                   ks_run_update(&head->figures, from->figures, err) ||
                   ks_text_set(&head->latency_method, from->latency_method, err) ||
                   ks_text_set(&head->iteration_range, from->iteration_range, err) ||
                   ks_text_set(&head->command, from->command, err) ||
                   ks_run_note(
                       head, "members", err,
                       "%zu of %zu devices had work%s. Throughput is their sum and latency "
                       "the slowest one's; kernels, layers and clocks are those of %s alone.",
                       arm->member_count, json_object_size(head->devices),
                       arm->member_count == 1 ? ""
                       : together             ? ", and were timed at the same moment"
                                  : ", and were started at the same moment, though each then chose "
                                    "when to time",
                       from->device_name)
               ? -1
               : 0;
}

int ks_ensemble_conclude(struct ks_arm *arm, enum ks_schedule schedule, enum ks_stop stopped,
                         struct ks_error *err)
{
    struct ks_run_head *head = &arm->run->head;
    head->measured_at = ks_wall_ns();
    if (!ks_arm_is_alive(arm) || !arm->run->rounds.count)
        return 0;
    for (size_t i = 0; i < arm->member_count; i++) {
        const struct ks_run_head *part = &arm->members[i].run.head;
        if (ks_arm_conclude(&arm->members[i].arm, schedule, stopped, err))
            return -1;
        if (json_object_update_new(json_object_get(head->devices, part->device_name),
                                   json_pack("{so so}", "latency_ns",
                                             ks_json_from_int(part->latency_ns.median),
                                             "throughput", ks_json_from_real(part->throughput))))
            return ks_fail_memory(err);
        add_up(head, part, !i);
        if ((!head->throttle || !*head->throttle) &&
            ks_text_set(&head->throttle, part->throttle, err))
            return -1;
    }
    return take_first(arm, err);
}
