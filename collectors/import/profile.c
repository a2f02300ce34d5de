#include "collectors/import/profile.h"

#include "collectors/cupti/ranges.h"
#include "collectors/reduce/plan.h"
#include "core/text.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum { MAX_RANGE_BYTES = 1 << 16 }; /* a longer one is known by its start */

/* Held ranges have 32 bits for a process and a thread, so they hold the positions of these. */
struct thread {
    int64_t process, thread;
    size_t position;
};

int ks_profile_open(struct ks_profile *profile, struct ks_batch *batch, const char *workload,
                    struct ks_error *err)
{
    *profile = (struct ks_profile){.batch = batch,
                                   .threads = KS_SET(struct thread),
                                   .text = KS_BUF(MAX_RANGE_BYTES),
                                   .last_ns = KS_NULL};
    if (!(profile->compiled = !ks_trace_pattern_compile(&profile->pattern, NULL)))
        return ks_fail_memory(err);
    if (!(profile->run = ks_batch_add_run(batch, err)) ||
        ks_text_set(&profile->run->head.workload, workload, err))
        return -1;
    return ks_recording_new(&profile->recording, err);
}

void ks_profile_close(struct ks_profile *profile)
{
    if (profile->compiled)
        regfree(&profile->pattern.regex);
    ks_recording_free(profile->recording);
    ks_timeline_free(&profile->held);
    ks_set_free(&profile->threads);
    ks_buf_free(&profile->text);
    free(profile->gpus);
}

const char *ks_profile_name(struct ks_profile *profile, const char *text, struct ks_error *err)
{
    return ks_recording_name(profile->recording, text, strlen(text), err);
}

struct ks_form ks_profile_form(enum ks_launch_kind kind)
{
    return (struct ks_form){.kind = kind,
                            .process = KS_NULL,
                            .device = KS_NULL,
                            .stream = KS_NULL,
                            .registers = KS_NULL,
                            .shared_bytes = KS_NULL,
                            .bytes = KS_NULL};
}

static struct ks_stretch stretch_of(struct ks_profile *profile, struct ks_when when)
{
    profile->last_ns = ks_max(profile->last_ns, when.end_ns);
    /* Correlations only have to differ within a process, and KS_NULL becomes 0. */
    return (struct ks_stretch){when.start_ns, when.end_ns, 0, (uint32_t)when.correlation};
}

static int64_t amount(int64_t value)
{
    return value < 0 ? KS_NULL : value;
}

int ks_profile_launch(struct ks_profile *profile, struct ks_form form, struct ks_when when,
                      struct ks_error *err)
{
    if (when.start_ns == KS_NULL || when.end_ns == KS_NULL)
        return ks_fail(err, KS_E_INVALID, "its start or end is not a whole number of nanoseconds");
    form.process = when.process;
    form.stream = amount(form.stream);
    form.registers = amount(form.registers);
    form.shared_bytes = amount(form.shared_bytes);
    form.bytes = amount(form.bytes);
    struct ks_stretch launch = stretch_of(profile, when);
    if (!form.name || ks_recording_form(&launch.id, profile->recording, &form, err))
        return -1;
    return ks_recording_launch(profile->recording, launch, err);
}

static int add_host(struct ks_profile *profile, const char *text, size_t size, const char *shape,
                    enum ks_host_role role, struct ks_when when, struct ks_error *err)
{
    struct ks_label label = {ks_recording_name(profile->recording, text, size, err), NULL, role,
                             when.process, when.thread};
    struct ks_stretch event = stretch_of(profile, when);
    if (!label.name ||
        (shape &&
         ks_recording_shape(&label.shape, profile->recording, shape, strlen(shape), err)) ||
        ks_recording_label(&event.id, profile->recording, &label, err))
        return -1;
    return ks_recording_host(profile->recording, event, err);
}

/* No figure of the kernels depends on a host event, so a bad one is only counted. */
static bool is_backwards(struct ks_profile *profile, struct ks_when when)
{
    bool backwards = when.start_ns == KS_NULL || when.end_ns < when.start_ns;
    profile->backwards += backwards;
    return backwards;
}

int ks_profile_call(struct ks_profile *profile, const char *name, struct ks_when when,
                    struct ks_error *err)
{
    if (is_backwards(profile, when))
        return 0;
    /* CUPTI appends the version of the function: cudaLaunchKernel_v7000. */
    const char *last = strrchr(name, '_');
    size_t digits = ks_text_starts(last, "_v") ? strspn(last + 2, "0123456789") : 0;
    size_t size = digits >= 4 ? (size_t)(last - name) : strlen(name);
    return add_host(profile, name, size, NULL, KS_HOST_CALL, when, err);
}

/* PyTorch's sizes become a shape. */
static int add_range(struct ks_profile *profile, const char *text, enum ks_host_role role,
                     struct ks_when when, struct ks_error *err)
{
    static const char mark[] = ", sizes = ";
    const char *sizes = strstr(text, mark);
    when.correlation = 0;
    return add_host(profile, text, sizes ? (size_t)(sizes - text) : strlen(text),
                    sizes ? sizes + strlen(mark) : NULL, role, when, err);
}

static int number_thread(uint32_t *out, struct ks_set *threads, int64_t process, int64_t thread,
                         struct ks_error *err)
{
    const int64_t key[] = {process, thread};
    size_t before = threads->count;
    struct thread *found = ks_set_get(threads, key, sizeof key, err);
    if (!found)
        return -1;
    if (threads->count > before)
        *found = (struct thread){process, thread, before};
    *out = (uint32_t)found->position;
    return 0;
}

int ks_profile_range(struct ks_profile *profile, const char *text, bool started,
                     struct ks_when when, struct ks_error *err)
{
    bool open = when.end_ns == KS_NULL;
    when.end_ns = open ? INT64_MAX : when.end_ns;
    if (ks_range_hides_layer(text) || is_backwards(profile, when))
        return 0;
    profile->text.size = 0;
    ks_buf_add(&profile->text, text, strnlen(text, MAX_RANGE_BYTES - 1));
    if (ks_buf_check(&profile->text, "a range's name", err))
        return -1;
    char *name = profile->text.data;
    bool iteration = ks_trace_pattern_matches(&profile->pattern, name) ||
                     ks_text_starts(name, "ExecutionContext::execute") ||
                     ks_text_starts(name, "ExecutionContext::enqueue");
    ks_range_strip_instance(name);
    if (!iteration && !open)
        return add_range(profile, name, KS_HOST_ANNOTATION, when, err);

    struct ks_span range = {ks_profile_name(profile, name, err),
                            when.start_ns,
                            when.end_ns,
                            .role = iteration ? KS_SPAN_ITERATION : KS_SPAN_PLAIN,
                            .open = open,
                            .started = started};
    profile->last_ns = ks_max(profile->last_ns, open ? when.start_ns : when.end_ns);
    if (!range.name ||
        number_thread(&range.process, &profile->threads, when.process, KS_NULL, err) ||
        number_thread(&range.thread, &profile->threads, when.process, when.thread, err))
        return -1;
    return ks_spans_add(&profile->held.ranges, &range, err);
}

/* Iterations are chosen as for a traced program, and one that never ends is not counted. */
static int release_ranges(struct ks_profile *profile, struct ks_error *err)
{
    struct ks_plan plan = {0};
    struct ks_iterations chosen = {0};
    struct ks_run_head choice = {0}, *head = &profile->run->head;
    int status = ks_plan_choose(&plan, &chosen, &choice, &profile->held,
                                (struct ks_reduce_options){.one_name = true}, err);
    if (!status && choice.notes)
        status = ks_run_note(head, "iterations", err,
                             "Several ranges are named like an iteration. Those like \"%s\" count "
                             "as the iterations and the others as layers.",
                             chosen.name);
    for (size_t i = 0; !status && i < profile->held.ranges.count; i++) {
        const struct ks_span *range = &profile->held.ranges.items[i];
        const struct thread *on = ks_set_at(&profile->threads, range->thread);
        struct ks_when when = {range->start_ns, range->open ? profile->last_ns : range->end_ns,
                               on->process, on->thread, 0};
        bool iteration = range->role == KS_SPAN_ITERATION;
        if (!iteration || !range->open)
            status = add_range(profile, range->name,
                               iteration ? KS_HOST_ITERATION : KS_HOST_ANNOTATION, when, err);
    }
    json_decref(choice.notes);
    ks_plan_close(&plan);
    return status;
}

int ks_profile_finish(struct ks_profile *profile, struct ks_error *err)
{
    if (profile->backwards)
        ks_batch_warn(profile->batch,
                      "%" PRId64 " calls or ranges lack a time or end before they start, and are "
                      "left out",
                      profile->backwards);
    if (release_ranges(profile, err) ||
        ks_recording_reduce(profile->run, profile->batch, profile->recording, profile->options,
                            err))
        return -1;
    return ks_profile_describe(profile, err);
}
