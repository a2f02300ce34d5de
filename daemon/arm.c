#include "daemon/arm.h"

#include "analysis/stats.h"
#include "core/clock.h"
#include "core/text.h"
#include "daemon/reported.h"

#include <math.h>

enum { STORED_SAMPLES = 256 /* of a round */ };

int ks_arm_init(struct ks_arm *arm, struct ks_run *run, struct ks_task *task, struct ks_seat *seat,
                size_t point, size_t index, const char *pairing, struct ks_error *err)
{
    *arm = (struct ks_arm){task, run, task->spec.arm_specs[index].workload, seat,
                           .iteration_ns = KS_NULL};
    struct ks_run_head *head = &run->head;
    const struct ks_device *device = seat->device;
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
        {&head->source, task->store ? "job" : "trace"},
        {&head->workload, arm->workload->name},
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
    ks_ints_free(&arm->turn_ns);
    ks_ints_free(&arm->round_samples_ns);
    ks_ints_free(&arm->all_samples_ns);
    ks_ints_free(&arm->spans);
    json_decref(arm->program);
    json_decref(arm->reported);
    arm->program = arm->reported = NULL;
}

int ks_arm_add_span(struct ks_arm *arm, int64_t from_ns, int64_t to_ns, struct ks_error *err)
{
    return ks_ints_push(&arm->spans, from_ns, err) ? -1 : ks_ints_push(&arm->spans, to_ns, err);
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

int ks_arm_add_round(struct ks_arm *arm, struct ks_list *rows, struct ks_error *err)
{
    struct ks_ints *samples = &arm->round_samples_ns;
    struct ks_round *round = ks_list_add(&arm->run->rounds, err);
    if (!round || ks_ints_extend(&round->turn_ns, &arm->turn_ns, err) ||
        ks_ints_extend(&arm->all_samples_ns, samples, err))
        return -1;
    round->iterations = (int64_t)samples->count;
    size_t kept = (size_t)ks_min(round->iterations, STORED_SAMPLES);
    for (size_t i = 0; i < kept; i++)
        if (ks_ints_push(&round->samples_ns, samples->items[i * samples->count / kept], err))
            return -1;
    if (samples->count)
        round->latency_ns = ks_midmean_ns(arm->turn_ns.count ? &arm->turn_ns : samples);
    round->kernel_ns = rows ? 0 : KS_NULL;
    arm->turn_ns.count = samples->count = 0;
    for (size_t i = 0; rows && i < rows->count; i++) {
        struct ks_kernel *row = ks_list_at(rows, i);
        round->kernel_ns += row->total_ns;
        if (merge_kernel(arm->run, row, err))
            return -1;
    }
    return 0;
}

double ks_arm_rate(const struct ks_arm *arm, const struct ks_round *round)
{
    return round->throughput > 0 ? round->throughput
                                 : arm->work.items * (double)KS_S / (double)round->latency_ns;
}

void ks_arm_add_energy(struct ks_arm *arm, int64_t from_ns, int64_t to_ns, int64_t iterations)
{
    struct ks_run_head *head = &arm->run->head;
    double power_w = ks_monitor_power_w(arm->seat->monitor, from_ns, to_ns);
    if (isnan(power_w) || iterations <= 0)
        return;
    head->power_w = power_w;
    head->energy_j = power_w * (double)(to_ns - from_ns) / (double)KS_S / (double)iterations;
}

void ks_arm_fail(struct ks_arm *arm, const struct ks_error *why)
{
    struct ks_run_head *head = &arm->run->head;
    int64_t capture = head->capture;
    ks_run_fail(head, why);
    ks_list_free(&arm->run->rounds);
    head->check_error = head->power_w = head->energy_j = NAN;
    head->tracing.latency_ns = KS_NULL;
    json_decref(head->figures);
    head->figures = NULL;
    if (arm->workload->kind == KS_PROGRAM && arm->program && capture != KS_NULL) {
        head->capture = capture;
    } else {
        ks_list_free(&arm->run->kernels);
        ks_list_free(&arm->run->timeline);
        ks_list_free(&arm->run->layers);
        head->busy_ns = head->copy_ns = head->idle_ns = head->event_ns = head->layer_ns = KS_NULL;
        head->iterations = head->launches = head->kernel_ns = KS_NULL;
        head->tflops = head->gbps = NAN;
    }
    if (arm->task->store)
        ks_task_log(arm->task, "point %lld, arm %lld is %s: %s", (long long)head->point,
                    (long long)head->arm, ks_run_status_names[head->status], why->message);
}

int ks_arm_survive(struct ks_arm *arm, struct ks_error *why, struct ks_error *err)
{
    if (ks_task_must_end(arm->task, why, err))
        return -1;
    ks_arm_fail(arm, why);
    return 0;
}

static int largest_first(const void *left, const void *right)
{
    const struct ks_kernel *a = left, *b = right;
    int order = ks_order(b->total_ns, a->total_ns);
    return order ? order : ks_order(a->order, b->order);
}

/* A built-in workload's rounds are its capture. */
static void total_kernels(struct ks_run *run)
{
    struct ks_run_head *head = &run->head;
    head->capture = KS_CAPTURE_COMPLETE;
    if (head->event_ns != KS_NULL)
        head->event_ns /= head->iterations;
    head->launches = head->kernel_ns = 0;
    ks_list_sort(&run->kernels, largest_first);
    for (size_t i = 0; i < run->kernels.count; i++) {
        const struct ks_kernel *kernel = ks_list_at(&run->kernels, i);
        head->launches += kernel->launches;
        head->kernel_ns += kernel->total_ns;
    }
}

static int state_overhead(struct ks_run *run, struct ks_error *err)
{
    struct ks_ints rounds_ns = {0};
    for (size_t i = 0; i < run->rounds.count; i++)
        if (ks_ints_push(&rounds_ns, ((struct ks_round *)ks_list_at(&run->rounds, i))->latency_ns,
                         err)) {
            ks_ints_free(&rounds_ns);
            return -1;
        }
    struct ks_latency untraced = ks_latency_summary(&rounds_ns);
    double percent = 100 / (double)untraced.median;
    run->head.tracing.overhead_percent =
        (double)(run->head.tracing.latency_ns - untraced.median) * percent;
    if (rounds_ns.count > 1)
        run->head.tracing.noise_percent = (double)(untraced.max - untraced.min) * percent;
    ks_ints_free(&rounds_ns);
    return 0;
}

static int64_t count_iterations(const struct ks_run *run)
{
    int64_t count = 0;
    for (size_t i = 0; i < run->rounds.count; i++)
        count += ks_max(((const struct ks_round *)ks_list_at(&run->rounds, i))->iterations, 0);
    return count ? count : KS_NULL;
}

int ks_arm_conclude(struct ks_arm *arm, enum ks_schedule schedule, enum ks_stop stopped,
                    struct ks_error *err)
{
    struct ks_run *run = arm->run;
    struct ks_run_head *head = &run->head;
    head->measured_at = ks_wall_ns();
    if (ks_monitor_describe(run, arm->seat->monitor, &arm->spans, err))
        return -1;
    if (!ks_arm_is_alive(arm) || !run->rounds.count)
        return 0;
    head->schedule = schedule;
    head->stopped = stopped;
    head->round_count = (int64_t)run->rounds.count;
    if (head->iterations == KS_NULL && !(ks_workload_is_tool(arm->workload) && run->kernels.count))
        head->iterations = count_iterations(run);
    if (arm->all_samples_ns.count)
        head->latency_ns = ks_latency_summary(&arm->all_samples_ns);
    if (ks_reported_conclude(arm->reported, head, err))
        return -1;
    double median_ns = (double)head->latency_ns.median;

    if (isnan(head->throughput))
        head->throughput = arm->work.items * (double)KS_S / median_ns;
    if (arm->work.flops > 0)
        head->tflops = arm->work.flops / median_ns / 1000;
    if (arm->work.bytes > 0)
        head->gbps = arm->work.bytes / median_ns;
    if (arm->workload->kind == KS_BUILTIN)
        total_kernels(run);
    return head->tracing.latency_ns == KS_NULL ? 0 : state_overhead(run, err);
}
