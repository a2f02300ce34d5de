/* Whether a run's times are those of one steady state. */
#include "analysis/findings/rule.h"
#include "analysis/series.h"
#include "core/text.h"

#include <math.h>
#include <stdlib.h>

enum { MAX_ROUNDS = 64 };
/* Modes closer than this move no verdict between separate runs. On a CPU, a neighbour on the same
 * core or a step of its clock gives two speeds that say nothing of the work. */
static const double least_ratio = 1.05, least_cpu_ratio = 1.15;
/* GPUs before Hopper stamp their events in steps of this size. */
static const double gpu_tick_ns = 1024, host_tick_ns = 100;
/* Kernels that come and go matter from the same share of the time. */
static const double least_share = 0.05;
/* A lead must be this much slower, and raise the mean by half of the finest threshold. */
static const double least_slowdown = 0.05, least_mean_rise = 0.005;
/* Clocks alone wander by a few percent in a run, and a CPU's by more. */
static const double least_drift = 1.1, least_cpu_drift = 1.25;

/* On a CPU the first turn or two of a fresh process are commonly slow. A round's latency leaves out
 * its slowest quarter of turns, so a lead of about that length does not leak into it. */
static const double trimmed_share = 0.3;

/* The rounds that have a series to read. */
struct rounds {
    const struct ks_round *of[MAX_ROUNDS];
    size_t count, shortest;
};

static struct rounds sampled_rounds(const struct ks_run *run)
{
    struct rounds rounds = {.shortest = KS_MAX_SERIES};
    for (size_t i = 0; i < run->rounds.count && rounds.count < MAX_ROUNDS; i++) {
        const struct ks_round *round = ks_list_at(&run->rounds, i);
        bool usable = round->samples_ns.count > 1;
        for (size_t j = 0; j < round->samples_ns.count; j++)
            usable &= round->samples_ns.items[j] > 0;
        if (!usable)
            continue;
        rounds.of[rounds.count++] = round;
        rounds.shortest =
            (size_t)ks_min((int64_t)rounds.shortest, (int64_t)round->samples_ns.count);
    }
    return rounds;
}

/* The samples from `first` on, thinned evenly to a series. */
static size_t copy_samples(double *out, const struct ks_round *round, size_t first)
{
    size_t all = round->samples_ns.count - first, kept = all < KS_MAX_SERIES ? all : KS_MAX_SERIES;
    for (size_t i = 0; i < kept; i++) {
        size_t at = first + i * all / kept;
        out[i] = (double)round->samples_ns.items[at];
    }
    return kept;
}

static double tick_ns(const struct ks_run_head *head)
{
    return fmax((double)head->resolution_ns,
                ks_text_is(head->latency_method, "host_clock") ? host_tick_ns : gpu_tick_ns);
}

/* A typical round: at each position, the median over the rounds of the time over its round's own
 * latency. So only what most rounds do is left. */
static bool find_lead(struct ks_lead *lead, double profile[KS_MAX_SERIES],
                      const struct rounds *rounds)
{
    double across[MAX_ROUNDS], series[KS_MAX_SERIES], typical_ns[MAX_ROUNDS];
    if (!rounds->count)
        return false;
    for (size_t r = 0; r < rounds->count; r++)
        across[r] = typical_ns[r] =
            ks_series_median(series, copy_samples(series, rounds->of[r], 0));
    double scale_ns = ks_series_median(across, rounds->count);
    for (size_t i = 0; i < rounds->shortest; i++) {
        for (size_t r = 0; r < rounds->count; r++)
            across[r] = (double)rounds->of[r]->samples_ns.items[i] / typical_ns[r];
        profile[i] = scale_ns * ks_series_median(across, rounds->count);
    }
    return ks_series_lead(lead, profile, rounds->shortest, rounds->count > 3);
}

/* A model's job has no setting for its warm-up. */
static const char model_advice[] =
    "Run the job again when the machine is quiet, and see whether that stays.";

static const char *warmup_advice(const struct ks_run_head *head)
{
    return ks_text_is(head->latency_method, "profiler_step")
               ? "Raise warmup in the profiler's schedule by"
           : ks_text_is(head->latency_method, "gpu_compute") ? "Lengthen trtexec's --warmUp by"
           : head->command                                   ? "Raise the job's warmup by"
                           : "Warm up for longer before timing, by";
}

static void say_drift(struct ks_finding *out, const struct ks_run_head *head, const double *profile,
                      const struct rounds *rounds)
{
    struct ks_drift drift;
    if (!rounds->count || !ks_series_drift(&drift, profile, rounds->shortest))
        return;
    double least_ns = fmin(drift.first, drift.last), change_ns = fabs(drift.last - drift.first);
    double ratio = ks_text_is(head->device_name, "cpu") ? least_cpu_drift : least_drift;
    if (change_ns < (ratio - 1) * least_ns || change_ns <= 2 * tick_ns(head))
        return;
    ks_buf_printf(&out->message,
                  "The iterations%s drift: about %s in the first quarter and %s in the last. The "
                  "figures depend on how long it ran.",
                  rounds->count > 1 ? " of a round" : "", ks_say_ns(drift.first).text,
                  ks_say_ns(drift.last).text);
    ks_buf_puts(&out->next,
                ks_is_driven(head) ? model_advice
                : drift.last < drift.first
                    ? "Warm up for at least as long as this run took, and measure again."
                    : "Look for a clock that falls as the card warms, and for work that "
                      "grows with each iteration.");
    out->at_stake_ns = change_ns / 2;
    out->evidence = json_pack("{sI so so}", "rounds", (json_int_t)rounds->count, "early_ns",
                              ks_json_from_ns(drift.first), "late_ns", ks_json_from_ns(drift.last));
}

void ks_find_warmup_leak(struct ks_finding *out, const struct ks_breakdown *of)
{
    const struct ks_run_head *head = &of->run->head;
    struct rounds rounds = sampled_rounds(of->run);
    struct ks_lead lead;
    double profile[KS_MAX_SERIES];
    if (head->status != KS_RUN_OK)
        return;
    if (!find_lead(&lead, profile, &rounds)) {
        say_drift(out, head, profile, &rounds);
        return;
    }
    /* In a thinned series, a sample speaks only for the iterations since the one before it. */
    double samples = (double)rounds.of[0]->samples_ns.count;
    double total = fmax((double)rounds.of[0]->iterations, samples), stride = total / samples;
    double early = floor(1 + stride * (double)(lead.count - 1)),
           extra_ns = profile[0] - lead.steady;
    for (size_t i = 1; i < lead.count; i++)
        extra_ns += stride * (profile[i] - lead.steady);
    double slowdown = extra_ns / early / lead.steady, rise = extra_ns / total / lead.steady;
    bool trimmed = ks_text_is(head->device_name, "cpu") && rounds.of[0]->turn_ns.count &&
                   early <= trimmed_share * total;
    if (trimmed || slowdown < least_slowdown || rise < least_mean_rise ||
        extra_ns / early <= 2 * tick_ns(head))
        return;
    if (early > 1)
        ks_buf_printf(&out->message, "%s first %.0f of %.0f iterations",
                      stride > 1 ? "About the" : "The", early, total);
    else
        ks_buf_printf(&out->message, "The first of %.0f iterations", total);
    ks_buf_printf(&out->message,
                  "%s took %s%s, against %s once settled. That raises the mean by %s%s; the median "
                  "feels it less.",
                  rounds.count > 1 ? " in a round" : "",
                  ks_say_ns(lead.steady * (1 + slowdown)).text, early > 1 ? " on average" : "",
                  ks_say_ns(lead.steady).text, stride > 1 ? "at least " : "",
                  ks_say_share(rise).text);
    if (ks_is_driven(head))
        ks_buf_puts(&out->next, model_advice);
    else
        ks_buf_printf(&out->next, "%s at least %.0f iteration%s, and measure again.",
                      warmup_advice(head), early, early > 1 ? "s" : "");
    out->at_stake_ns = extra_ns / total;
    out->evidence = json_pack(
        "{sI sI sI so so so sf}", "early_iterations", (json_int_t)fmin(early, 0x1p53), "iterations",
        (json_int_t)fmin(total, 0x1p53), "rounds", (json_int_t)rounds.count, "first_ns",
        ks_json_from_ns(profile[0]), "early_ns", ks_json_from_ns(lead.steady * (1 + slowdown)),
        "steady_ns", ks_json_from_ns(lead.steady), "mean_rise_percent", 100 * rise);
}

static bool are_apart(const struct ks_modes *modes, const struct ks_run_head *head)
{
    double ratio = ks_text_is(head->device_name, "cpu") ? least_cpu_ratio : least_ratio;
    return modes->slow >= ratio * modes->fast && modes->slow - modes->fast > 2 * tick_ns(head);
}

/* Rounds that merely differ from each other also make peaks when they are pooled. */
static bool most_rounds_have_both(const struct ks_modes *modes, const struct rounds *rounds,
                                  size_t first)
{
    size_t mixed = 0;
    for (size_t r = 0; r < rounds->count; r++) {
        double series[KS_MAX_SERIES];
        size_t count = copy_samples(series, rounds->of[r], first), slow = 0;
        for (size_t i = 0; i < count; i++)
            slow += series[i] > modes->boundary;
        mixed += slow > count / 16 && count - slow > count / 16;
    }
    return 2 * mixed > rounds->count;
}

/* Both return how many times they read, or 0 if those have one mode. */
static size_t modes_of_iterations(struct ks_modes *modes, double *times, const struct ks_run *run)
{
    struct rounds rounds = sampled_rounds(run);
    struct ks_lead lead;
    size_t first = find_lead(&lead, times, &rounds) ? lead.count : 0, count = 0;
    for (size_t r = 0; r < rounds.count; r++)
        count += copy_samples(times + count, rounds.of[r], first);
    bool found = ks_series_modes(modes, times, count) && are_apart(modes, &run->head) &&
                 most_rounds_have_both(modes, &rounds, first);
    return found ? count : 0;
}

static size_t modes_of_rounds(struct ks_modes *modes, double *times, const struct ks_run *run)
{
    size_t count = 0;
    for (size_t i = 0; i < run->rounds.count; i++) {
        const struct ks_round *round = ks_list_at(&run->rounds, i);
        if (round->latency_ns > 0)
            times[count++] = (double)round->latency_ns;
    }
    return ks_series_modes(modes, times, count) && are_apart(modes, &run->head) ? count : 0;
}

static void say_modes(struct ks_finding *out, json_t *evidence, const struct ks_run *run)
{
    struct ks_modes modes;
    double *times = malloc(run->rounds.count * sizeof *times +
                           (size_t)ks_clamp((int64_t)run->rounds.count, 1, MAX_ROUNDS) *
                               KS_MAX_SERIES * sizeof *times);
    if (!times) {
        out->message.no_memory = true;
        return;
    }
    size_t rounds = modes_of_rounds(&modes, times, run);
    size_t count = rounds ? rounds : modes_of_iterations(&modes, times, run);
    free(times);
    if (!count)
        return;
    double share = (double)modes.slow_count / (double)count;
    if (rounds)
        ks_buf_printf(&out->message,
                      "The rounds have two speeds: %zu took about %s and %zu about %s.",
                      count - modes.slow_count, ks_say_ns(modes.fast).text, modes.slow_count,
                      ks_say_ns(modes.slow).text);
    else
        ks_buf_printf(&out->message,
                      "The iterations have two speeds: %s took about %s and %s about %s. No single "
                      "figure describes both.",
                      ks_say_share(1 - share).text, ks_say_ns(modes.fast).text,
                      ks_say_share(share).text, ks_say_ns(modes.slow).text);
    ks_buf_puts(&out->next,
                rounds
                    ? "Look for what a fresh process decides anew, such as autotuning or where its "
                      "memory lies, and for other users of the device."
                    : "Look for work that only some iterations do, and for clock changes or other "
                      "users of the device; then time each kind of iteration alone.");
    out->at_stake_ns = share * (modes.slow - modes.fast);
    json_object_update_new(evidence,
                           json_pack("{ss so so sf sI}", "among", rounds ? "rounds" : "iterations",
                                     "fast_ns", ks_json_from_ns(modes.fast), "slow_ns",
                                     ks_json_from_ns(modes.slow), "slow_share", share, "samples",
                                     (json_int_t)count));
}

/* In how many of the traced rounds it ran. Its list ends with the last of them. */
static size_t rounds_with(const struct ks_kernel *kernel)
{
    size_t count = 0;
    for (size_t i = 0; i < kernel->round_ns.count; i++)
        count += kernel->round_ns.items[i] > 0;
    return count;
}

/* Those in which any kernel ran. */
static size_t traced_rounds(const struct ks_breakdown *of)
{
    enum { MOST = 1024 };
    bool traced[MOST] = {false};
    size_t count = 0;
    for (size_t i = 0; i < of->count; i++) {
        const struct ks_ints *round_ns = &of->items[i].kernel->round_ns;
        for (size_t r = 0; r < round_ns->count && r < MOST; r++) {
            count += round_ns->items[r] > 0 && !traced[r];
            traced[r] |= round_ns->items[r] > 0;
        }
    }
    return count;
}

static void say_kernels(struct ks_finding *out, json_t *evidence, const struct ks_breakdown *of)
{
    size_t rounds = of->kind == KS_ITEMS_KERNELS ? traced_rounds(of) : 0, count = 0;
    const struct ks_item *largest = NULL;
    json_auto_t *listed = json_array();
    double ns = 0;
    for (size_t i = 0; rounds > 1 && i < of->count; i++) {
        const struct ks_item *item = &of->items[i];
        size_t seen = rounds_with(item->kernel);
        if (!seen || seen >= rounds)
            continue;
        ns += item->ns;
        largest = largest ? largest : item;
        if (count++ < KS_MAX_LISTED)
            json_array_append_new(listed, json_pack("{ss sI so}", "name", item->name, "rounds",
                                                    (json_int_t)seen, "time_ns",
                                                    ks_json_from_ns(item->ns)));
    }
    if (!largest || !(ns > 0 && ns >= least_share * of->ns))
        return;
    ks_buf_join(&out->message, " ", "The rounds did not all run the same kernels:");
    ks_buf_printf(&out->message, " %s ran in %zu of %zu, and such kernels take %s of the time.",
                  ks_say_name(largest->name).text, rounds_with(largest->kernel), rounds,
                  ks_say_share(ns / of->ns).text);
    ks_buf_free(&out->next);
    ks_buf_puts(&out->next, "Fix the choice: name the tactic, reuse a timing cache, or turn "
                            "autotuning such as cudnn.benchmark off.");
    out->at_stake_ns = isnan(out->at_stake_ns) ? ns : out->at_stake_ns;
    json_object_update_new(evidence, json_pack("{sO sI sI}", "kernels", listed, "kernel_count",
                                               (json_int_t)count, "rounds", (json_int_t)rounds));
}

void ks_find_unstable(struct ks_finding *out, const struct ks_breakdown *of)
{
    if (of->run->head.status != KS_RUN_OK)
        return;
    json_auto_t *evidence = json_object();
    if (!ks_run_has_builds(of->run)) /* builder_varies says that better */
        say_modes(out, evidence, of->run);
    say_kernels(out, evidence, of);
    if (out->message.size)
        out->evidence = json_incref(evidence);
}
