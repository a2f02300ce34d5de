/* A candidate that the search found faster than the one that ran, or than the library's pick. */
#include "analysis/findings/rule.h"
#include "analysis/problem.h"
#include "core/set.h"
#include "core/text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* How much slower a pick must be. A search times each candidate briefly: on a GPU that repeats to a
 * few percent, on a shared CPU to about a tenth, and a log has one sample of each. */
static const double gpu_margin = 1.05, logged_margin = 1.1, cpu_margin = 1.2;
/* About the grain of CUDA's events. */
static const double least_gap_ns = 500;
/* Of an iteration: less is below what a paired comparison decides. */
static const double least_share = 0.01;

/* One layer's candidates for one format or problem. TensorRT weighs formats against the cost of
 * converting between them, so a faster candidate of another format proves nothing. */
struct contest {
    const struct ks_tactic *ran, *preset, *best, *slower;
    double saving_ns;
    int64_t timed_again; /* the pick has another time too, as for another optimisation profile */
};

struct search {
    const struct ks_run *run;
    struct ks_set contests, layer_ns;
    bool failed;
};

static bool is_timed(const struct ks_tactic *tactic)
{
    return tactic->time_ns > 0 && tactic->status <= KS_TACTIC_OK && tactic->name;
}

static uint64_t hash_of(const char *text)
{
    return text ? ks_hash(text, strlen(text)) : 0;
}

static void *find(struct search *search, struct ks_set *set, const char *layer, const char *shape)
{
    struct ks_error unused;
    uint64_t key[] = {hash_of(layer), hash_of(shape)};
    void *value = ks_set_get(set, key, sizeof key, &unused);
    search->failed |= !value;
    return value;
}

static bool beats(const struct search *search, const struct ks_tactic *tactic, double best_ns,
                  double slower_ns)
{
    double margin = ks_text_is(search->run->head.device_name, "cpu") ? cpu_margin
                    : ks_text_is(tactic->basis, "logged")            ? logged_margin
                                                                     : gpu_margin;
    return slower_ns >= best_ns * margin && slower_ns - best_ns >= least_gap_ns;
}

/* The first pass finds each contest's picks, and the second their rivals. */
static void gather(struct search *search, bool rivals)
{
    const struct ks_list *tactics = &search->run->tactics;
    for (size_t i = 0; i < tactics->count && !search->failed; i++) {
        const struct ks_tactic *tactic = ks_list_at(tactics, i);
        if (!is_timed(tactic) || (!rivals && tactic->chosen != 1 && tactic->is_default != 1))
            continue;
        struct contest *contest = find(search, &search->contests, tactic->layer, tactic->shape);
        if (!contest)
            return;
        contest->ran = tactic->chosen == 1 ? tactic : contest->ran;
        contest->preset = tactic->is_default == 1 ? tactic : contest->preset;
        if (!contest->best || tactic->time_ns < contest->best->time_ns)
            contest->best = tactic;
        const struct ks_tactic *ran = contest->ran;
        if (rivals && ran && ks_text_is(tactic->name, ran->name))
            contest->timed_again |=
                beats(search, tactic, (double)ks_min(tactic->time_ns, ran->time_ns),
                      (double)ks_max(tactic->time_ns, ran->time_ns));
    }
}

static bool is_whole_call(const struct search *search, const struct contest *contest)
{
    return contest->ran && ks_text_is(search->run->head.tactic, contest->ran->name);
}

/* Where the run is that one call, its latency is a second measurement of what ran, and the gap must
 * hold by both. */
static void judge(struct search *search, struct contest *contest)
{
    const struct ks_tactic *picks[] = {contest->ran, contest->preset}, *best = contest->best;
    double measured_ns = is_whole_call(search, contest) ? ks_typical_ns(&search->run->head) : NAN;
    for (size_t i = 0; i < KS_COUNT(picks) && !contest->slower && !contest->timed_again; i++) {
        if (!picks[i])
            continue;
        double best_ns = fmax((double)best->time_ns, best == contest->ran ? measured_ns : NAN);
        double slower_ns =
            fmin((double)picks[i]->time_ns, picks[i] == contest->ran ? measured_ns : NAN);
        if (!beats(search, picks[i], best_ns, slower_ns))
            continue;
        contest->slower = picks[i];
        contest->saving_ns = slower_ns - best_ns;
        /* A builder's times can be far from the engine's, so only their ratio is carried over. */
        const double *layer_ns = find(search, &search->layer_ns, best->layer, NULL);
        if (layer_ns && *layer_ns > 0 && picks[i] == contest->ran)
            contest->saving_ns = *layer_ns * (1 - best_ns / slower_ns);
    }
}

static int larger_saving(const void *left, const void *right)
{
    const struct contest *a = *(void *const *)left, *b = *(void *const *)right;
    return (a->saving_ns < b->saving_ns) - (a->saving_ns > b->saving_ns);
}

static json_t *contest_to_json(const struct contest *contest)
{
    const struct ks_tactic *slower = contest->slower, *best = contest->best;
    return json_pack("{ss? ss? ss sI sb ss sI ss? so}", "layer", best->layer, "shape", best->shape,
                     "pick", slower->name, "pick_ns", (json_int_t)slower->time_ns,
                     "pick_is_default", slower == contest->preset, "fastest", best->name,
                     "fastest_ns", (json_int_t)best->time_ns, "ran",
                     contest->ran ? contest->ran->name : NULL, "saving_ns",
                     ks_json_from_ns(contest->saving_ns));
}

static void say(struct ks_finding *out, const struct search *search, const struct contest *top,
                size_t count)
{
    const struct ks_tactic *slower = top->slower, *best = top->best;
    bool one_call = count == 1 && (is_whole_call(search, top) || !best->layer);
    bool ran_slower = slower == top->ran;
    if (count > 1)
        ks_buf_printf(&out->message,
                      "%zu layers have a faster candidate than the pick, worth %s an "
                      "iteration. ",
                      count, ks_say_ns(out->at_stake_ns).text);
    if (!one_call && best->layer)
        ks_buf_printf(&out->message, "In %s, ", ks_say_name(best->layer).text);
    ks_buf_printf(&out->message, "%s%s took %s in the search, and %s only %s: %.2fx as fast.",
                  !one_call && best->layer ? "t" : "T",
                  slower != top->preset ? "he tactic that ran"
                  : ran_slower          ? "he library's pick, which ran,"
                                        : "he library's pick",
                  ks_say_ns((double)slower->time_ns).text, ks_say_name(best->name).text,
                  ks_say_ns((double)best->time_ns).text,
                  (double)slower->time_ns / (double)best->time_ns);
    if (best == top->ran)
        ks_buf_puts(&out->message, " This run used the faster one.");
    if (ks_is_driven(&search->run->head))
        ks_buf_puts(&out->next,
                    ks_text_is(search->run->head.workload, "tensorrt")
                        ? "Build again with builds=3, or a higher optimization_level, and compare."
                    : ks_text_is(search->run->head.workload, "pytorch")
                        ? "Compare it with cudnn=autotune."
                        : "");
    else if (ks_text_is(search->run->head.source, "job") && one_call)
        ks_buf_puts(&out->next, ran_slower
                                    ? "Compare it with tactic=fastest, as two arms of one job."
                                    : "Compare tactic=default with tactic=fastest, and turn on the "
                                      "library's autotuning in your program.");
    else if (ks_text_is(search->run->head.workload, "tensorrt"))
        ks_buf_puts(&out->next,
                    "Build again with a fresh timing cache, a larger --avgTiming and no "
                    "precision constraints, and compare.");
}

static void report(struct ks_finding *out, struct search *search, double iteration_ns)
{
    double saving_ns = 0;
    size_t count = 0;
    for (size_t i = 0; i < search->contests.count; i++) {
        struct contest *contest = ks_set_at(&search->contests, i);
        judge(search, contest);
        saving_ns += contest->saving_ns;
        count += contest->saving_ns > 0;
    }
    if (!count || saving_ns < least_share * iteration_ns)
        return;
    struct ks_error unused;
    void **sorted = ks_set_sorted(&search->contests, larger_saving, &unused);
    search->failed |= !sorted;
    if (!sorted)
        return;
    json_t *largest = json_array();
    for (size_t i = 0; i < count && i < KS_MAX_LISTED; i++)
        json_array_append_new(largest, contest_to_json(sorted[i]));
    out->at_stake_ns = saving_ns;
    out->evidence = json_pack("{so sI so}", "saving_ns", ks_json_from_ns(saving_ns), "count",
                              (json_int_t)count, "largest", largest);
    say(out, search, sorted[0], count);
    free((void *)sorted);
}

void ks_find_better_tactic(struct ks_finding *out, const struct ks_breakdown *of)
{
    const struct ks_run *run = of->run;
    if (run->head.status != KS_RUN_OK)
        return;
    struct search search = {run, KS_SET(struct contest), KS_SET(double), false};
    gather(&search, false);
    if (search.contests.count) {
        gather(&search, true);
        for (size_t i = 0; i < run->layers.count && !search.failed; i++) {
            const struct ks_layer *layer = ks_list_at(&run->layers, i);
            double *ns = find(&search, &search.layer_ns, layer->name, NULL);
            if (ns)
                *ns = (double)layer->mean_ns;
        }
        if (!search.failed)
            report(out, &search, of->timed ? of->ns : ks_typical_ns(&run->head));
    }
    out->message.no_memory |= search.failed;
    ks_set_free(&search.contests);
    ks_set_free(&search.layer_ns);
}
