#include "daemon/arm.h"

#include "analysis/stats.h"
#include "core/clock.h"
#include "core/text.h"

#include <math.h>

enum { STORED_SAMPLES = 256 /* of a round */ };

int ks_arm_init(struct ks_arm *arm, struct ks_run *run, struct ks_task *task, size_t point,
                size_t index, const char *pairing, struct ks_error *err)
{
    *arm = (struct ks_arm){.task = task, .run = run};
    struct ks_run_head *head = &run->head;
    const struct ks_device *device = task->device;
    head->job = task->lease.job;
    head->point = (int64_t)point;
    head->arm = (int64_t)index;
    head->status = KS_RUN_OK;
    head->params = ks_jobspec_params(&task->spec, point, index);
    head->labels = json_incref(task->spec.labels);
    head->environment = json_copy(device->environment);
    char uuid[KS_UUID_SIZE];
    if (ks_uuid_new(uuid, err))
        return -1;
    const struct {
        char **slot;
        const char *text;
    } texts[] = {
        {&head->uuid, uuid},
        {&head->pairing, pairing},
        {&head->source, "job"},
        {&head->workload, task->spec.workload->name},
        {&head->device, device->model},
        {&head->device_name, device->name},
        {&head->device_uuid, device->uuid},
        {&head->host, device->host},
    };
    for (size_t i = 0; i < KS_COUNT(texts); i++)
        if (ks_text_set(texts[i].slot, texts[i].text, err))
            return -1;
    return head->params && head->environment ? 0 : ks_fail_memory(err);
}

void ks_arm_clear(struct ks_arm *arm)
{
    ks_child_stop(&arm->child);
    ks_ints_free(&arm->turn_ns);
    ks_ints_free(&arm->round_samples_ns);
    ks_ints_free(&arm->all_samples_ns);
}

int ks_arm_start(struct ks_arm *arm, struct ks_error *err)
{
    arm->turn_ns.count = arm->round_samples_ns.count = 0;
    return ks_task_open_worker(arm->task, &arm->child, arm->run->head.params, err);
}

int ks_arm_prepare(struct ks_arm *arm, struct ks_error *err)
{
    struct ks_run_head *head = &arm->run->head;
    json_auto_t *opened = NULL, *prepared = NULL;
    if (ks_child_await(&opened, &arm->child, INT64_MAX, err) ||
        ks_text_set(&head->latency_method, ks_json_text(opened, "latency_method"), err) ||
        ks_task_prepare(&prepared, &arm->child, head->tactic, INT64_MAX, err))
        return -1;
    head->check_error = fmax(head->check_error, ks_json_real(prepared, "check_error"));
    if (arm->iteration_ns == KS_NULL)
        arm->iteration_ns = ks_json_int(prepared, "first_ns");
    return 0;
}

int ks_arm_warm(struct ks_arm *arm, struct ks_error *err)
{
    return ks_task_turn(NULL, arm->task, &arm->child, arm->iteration_ns, err);
}

int ks_arm_turn(struct ks_arm *arm, struct ks_error *err)
{
    struct ks_ints samples = {0};
    bool failed = ks_task_turn(&samples, arm->task, &arm->child, arm->iteration_ns, err) ||
                  ks_ints_extend(&arm->round_samples_ns, &samples, err) ||
                  ks_ints_push(&arm->turn_ns, ks_midmean_ns(&samples), err);
    ks_ints_free(&samples);
    return failed ? -1 : 0;
}

/* Adds a round's row to the run's, or moves it there if it is new. */
static int merge_kernel(struct ks_run *run, struct ks_kernel *row, struct ks_error *err)
{
    struct ks_kernel *kernels = run->kernels.items, *total = NULL;
    int64_t round_ns = row->total_ns;
    for (size_t i = 0; i < run->kernels.count && !total; i++)
        if (ks_kernel_same(&kernels[i], row))
            total = &kernels[i];
    if (total) {
        total->launches += row->launches;
        total->total_ns += row->total_ns;
        total->net_ns += row->net_ns;
    } else {
        total = ks_list_add(&run->kernels, err);
        if (!total)
            return -1;
        *total = *row;
        ks_record_init(&ks_kernel_schema, row);
    }
    while (total->round_ns.count < run->rounds.count)
        if (ks_ints_push(&total->round_ns, 0, err))
            return -1;
    total->round_ns.items[run->rounds.count - 1] = round_ns;
    return 0;
}

static int add_round(struct ks_arm *arm, struct ks_list *rows, struct ks_error *err)
{
    const struct ks_ints *samples = &arm->round_samples_ns;
    struct ks_round *round = ks_list_add(&arm->run->rounds, err);
    if (!round || ks_ints_extend(&round->turn_ns, &arm->turn_ns, err) ||
        ks_ints_extend(&arm->all_samples_ns, samples, err))
        return -1;
    round->latency_ns = ks_midmean_ns(&arm->turn_ns);
    round->iterations = (int64_t)samples->count;
    round->kernel_ns = 0;
    size_t kept = (size_t)ks_min(round->iterations, STORED_SAMPLES);
    for (size_t i = 0; i < kept; i++)
        if (ks_ints_push(&round->samples_ns, samples->items[i * samples->count / kept], err))
            return -1;
    for (size_t i = 0; i < rows->count; i++) {
        struct ks_kernel *row = ks_list_at(rows, i);
        round->kernel_ns += row->total_ns;
        if (merge_kernel(arm->run, row, err))
            return -1;
    }
    return 0;
}

int ks_arm_finish(struct ks_arm *arm, struct ks_error *err)
{
    struct ks_run_head *head = &arm->run->head;
    struct ks_list rows = KS_LIST(ks_kernel_schema);
    json_auto_t *reply = NULL;
    bool failed =
        ks_child_ask(&reply, &arm->child, json_pack("{ss}", "op", "finish"), INT64_MAX, err) ||
        ks_list_from_json(&rows, json_object_get(reply, "kernels"), err) ||
        add_round(arm, &rows, err);
    ks_list_free(&rows);
    if (failed)
        return -1;
    const struct {
        const char *key;
        int64_t *total;
    } sums[] = {{"busy_ns", &head->busy_ns},
                {"copy_ns", &head->copy_ns},
                {"idle_ns", &head->idle_ns},
                {"event_ns", &head->event_ns}};
    for (size_t i = 0; i < KS_COUNT(sums); i++)
        if (ks_json_int(reply, sums[i].key) != KS_NULL)
            *sums[i].total = ks_max(*sums[i].total, 0) + ks_json_int(reply, sums[i].key);
    return 0;
}

void ks_arm_fail(struct ks_arm *arm, const struct ks_error *why)
{
    struct ks_run_head *head = &arm->run->head;
    ks_child_stop(&arm->child);
    ks_run_fail(head, why);
    ks_list_free(&arm->run->rounds);
    ks_list_free(&arm->run->kernels);
    head->busy_ns = head->copy_ns = head->idle_ns = head->event_ns = KS_NULL;
    head->check_error = NAN;
    ks_task_log(arm->task, "point %lld, arm %lld is %s: %s", (long long)head->point,
                (long long)head->arm, ks_run_status_names[head->status], why->message);
}

static int largest_first(const void *left, const void *right)
{
    const struct ks_kernel *a = left, *b = right;
    int order = ks_order(b->total_ns, a->total_ns);
    return order ? order : ks_order(a->order, b->order);
}

void ks_arm_conclude(struct ks_arm *arm, enum ks_schedule schedule, enum ks_stop stopped)
{
    struct ks_run *run = arm->run;
    struct ks_run_head *head = &run->head;
    head->measured_at = ks_wall_ns();
    if (!ks_arm_is_alive(arm))
        return;
    head->capture = KS_CAPTURE_COMPLETE;
    head->schedule = schedule;
    head->stopped = stopped;
    head->round_count = (int64_t)run->rounds.count;
    head->iterations = (int64_t)arm->all_samples_ns.count;
    head->latency_ns = ks_latency_summary(&arm->all_samples_ns);
    if (head->event_ns != KS_NULL)
        head->event_ns /= head->iterations;

    struct ks_work work = arm->task->spec.workload->work(head->params);
    double median_ns = (double)head->latency_ns.median;
    head->throughput = work.items * (double)KS_S / median_ns;
    head->tflops = work.flops / median_ns / 1000;
    head->gbps = work.bytes / median_ns;

    head->launches = head->kernel_ns = 0;
    ks_list_sort(&run->kernels, largest_first);
    for (size_t i = 0; i < run->kernels.count; i++) {
        const struct ks_kernel *kernel = ks_list_at(&run->kernels, i);
        head->launches += kernel->launches;
        head->kernel_ns += kernel->total_ns;
    }
}
