#include "daemon/latency.h"

#include "core/text.h"

enum ks_latency_source ks_latency_source_of(const struct ks_arm *arm)
{
    return (enum ks_latency_source)ks_text_index(ks_latency_method_names,
                                                 arm->run->head.latency_method);
}

static bool has_ranges(const json_t *reply)
{
    return json_array_size(json_object_get(reply, "nvtx_ns")) > 0;
}

static bool says(const json_t *reply, const char *key)
{
    return json_is_true(json_object_get(reply, key));
}

int ks_latency_pin_name(struct ks_arm *arm, const json_t *reply, struct ks_error *err)
{
    const char *name = ks_json_text(reply, "iteration_name");
    return name ? ks_json_put(arm->program, "iteration_name", json_string(name), err) : 0;
}

static bool names_differ(const json_t *a, const json_t *b)
{
    const char *one = ks_json_text(a, "iteration_name"), *other = ks_json_text(b, "iteration_name");
    return one && other && !ks_text_is(one, other);
}

/* What speaks against an arm's ranges as its latency. */
struct objection {
    const char *cause, *remedy;
    bool final; /* latency=nvtx does not overrule it */
};

static struct objection object_to(const struct ks_arm *arm, const json_t *first, const json_t *base)
{
    if (arm->seat->device->kind == KS_DEVICE_AMD)
        return (struct objection){
            "on AMD's GPUs only rocprofv3 sees ranges, and rounds run without it",
            "print each iteration's time and give its pattern", true};
    if (!has_ranges(first))
        return (struct objection){
            "the program marks no NVTX iteration range and no pattern is declared", NULL, false};
    if (says(first, "end_early"))
        return (struct objection){
            "the program's iteration ranges end before the GPU work that they launch",
            "synchronise inside them", true};
    if (names_differ(first, base))
        return (struct objection){"the arms' iteration ranges have different names",
                                  "give an iteration pattern that matches the right one in each",
                                  true};
    if (says(first, "mixed"))
        return (struct objection){"a process that launches no kernel has iteration ranges too, "
                                  "which the rounds cannot tell from the others",
                                  "give its ranges another name", false};
    if (arm->seat->device->kind == KS_DEVICE_GPU && !says(first, "checked"))
        return (struct objection){"the trace lacks the kernels of the iteration ranges, so it was "
                                  "not checked that they wait for the GPU",
                                  "if they do, latency=nvtx takes them", false};
    return (struct objection){0};
}

bool ks_latency_can_use_ranges(const struct ks_arm *arm, const json_t *first, const json_t *base)
{
    return !object_to(arm, first, base).cause;
}

static int note_source(struct ks_run_head *head, int asked, int source, struct objection objection,
                       struct ks_error *err)
{
    if (source == KS_LATENCY_NVTX && objection.final)
        return ks_fail(err, KS_E_FAILED, "%s; %s", objection.cause, objection.remedy);
    if (source == KS_LATENCY_NVTX && objection.remedy)
        return ks_run_note(head, "latency", err,
                           "Latency is the NVTX ranges' as asked, although %s.", objection.cause);
    if (asked != KS_LATENCY_AUTO || source != KS_LATENCY_WALL)
        return 0;
    return ks_run_note(head, "latency", err,
                       "Latency is the whole process's wall time, start-up included, since %s%s%s.",
                       objection.cause ? objection.cause
                                       : "another arm has no usable NVTX iteration ranges",
                       objection.remedy ? "; " : "", objection.remedy ? objection.remedy : "");
}

int ks_latency_choose(struct ks_arm *arm, const json_t *first, const json_t *base, bool all_ranges,
                      struct ks_error *err)
{
    struct ks_run_head *head = &arm->run->head;
    int asked = ks_text_index(ks_latency_source_names, ks_json_text(arm->program, "latency"));
    int source = asked != KS_LATENCY_AUTO                   ? asked
                 : json_object_get(arm->program, "pattern") ? KS_LATENCY_OUTPUT
                 : all_ranges                               ? KS_LATENCY_NVTX
                                                            : KS_LATENCY_WALL;
    if (note_source(head, asked, source, object_to(arm, first, base), err) ||
        ks_latency_pin_name(arm, first, err))
        return -1;
    if (names_differ(first, base) &&
        ks_run_note(head, "iterations", err,
                    "The iterations are the ranges like \"%s\", but another arm's are those like "
                    "\"%s\", so figures an iteration may not be of the same work.",
                    ks_json_text(first, "iteration_name"), ks_json_text(base, "iteration_name")))
        return -1;
    if (has_ranges(first)) {
        /* Only a traced pass can see autotuning, so the rounds leave out as much as it did. */
        head->warmup_iterations = ks_json_int(first, "warmup");
        const char *name = ks_json_text(first, "iteration_name");
        if (ks_text_set(&head->iteration_range, name, err))
            return -1;
        if (source == KS_LATENCY_NVTX &&
            ks_json_put(arm->program, "warmup", ks_json_from_int(head->warmup_iterations), err))
            return -1;
    }
    return ks_text_set(&head->latency_method, ks_latency_method_names[source], err);
}

int ks_latency_samples(struct ks_ints *samples_ns, struct ks_arm *arm, const json_t *reply,
                       struct ks_error *err)
{
    enum ks_latency_source source = ks_latency_source_of(arm);
    struct ks_run_head *head = &arm->run->head;
    if (source == KS_LATENCY_NVTX && names_differ(reply, arm->program))
        return ks_fail(err, KS_E_FAILED,
                       "the program's iteration ranges were like \"%s\" at first and like \"%s\" "
                       "later; name them with iteration",
                       ks_json_text(arm->program, "iteration_name"),
                       ks_json_text(reply, "iteration_name"));
    /* The finest, since a format such as %g drops the zeros at the end. */
    int64_t step_ns = ks_json_int(reply, "output_step_ns");
    if (source == KS_LATENCY_OUTPUT && step_ns != KS_NULL)
        head->resolution_ns =
            head->resolution_ns == KS_NULL ? step_ns : ks_min(head->resolution_ns, step_ns);
    if (source == KS_LATENCY_WALL)
        return ks_ints_push(samples_ns, ks_max(ks_json_int(reply, "wall_ns"), 1), err);
    const json_t *found =
        json_object_get(reply, source == KS_LATENCY_NVTX ? "nvtx_ns" : "output_ns");
    if (!json_array_size(found))
        return ks_fail(err, KS_E_FAILED, "%s",
                       source == KS_LATENCY_NVTX
                           ? "the program left no NVTX iteration range beyond the warm-up; name "
                             "its range with iteration, or use latency=wall"
                           : "the pattern matched nothing beyond the warm-up");
    if (ks_ints_from_json(samples_ns, found, err))
        return -1;
    for (size_t i = 0; i < samples_ns->count; i++)
        samples_ns->items[i] = ks_max(samples_ns->items[i], 1); /* ratios need it above 0 */
    return 0;
}
