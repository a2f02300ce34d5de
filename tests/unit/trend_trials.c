#include "tests/unit/trend_trials.h"

#include "tests/unit/support.h"

#include <math.h>
#include <stdlib.h>

static const double spike = 1.2;

static double draw(enum noise_kind shape)
{
    double value = random_normal(), squares = 0;
    for (int i = 0; shape == HEAVY && i < 3; i++)
        squares += pow(random_normal(), 2);
    return shape == HEAVY ? value / sqrt(squares) : value;
}

static double rounded(double value, double tick)
{
    return tick > 0 ? round(value / tick) * tick : value;
}

static size_t step_count(const struct series_kind *kind)
{
    size_t count = 0;
    while (count < KS_COUNT(kind->steps) && kind->steps[count].at)
        count++;
    return count;
}

void make_series(double *values, const struct series_kind *kind)
{
    double r = kind->correlation, noise = draw(kind->shape);
    double level = 1 + kind->tick * random_uniform();
    size_t first_spike = (size_t)(random_uniform() * (double)(kind->points - kind->spikes + 1));
    for (size_t i = 0; i < kind->points; i++) {
        for (size_t s = 0; s < step_count(kind); s++)
            level *= kind->steps[s].at == i ? 1 + kind->steps[s].size : 1;
        noise = r * noise + sqrt(1 - r * r) * draw(kind->shape);
        double value = level * exp(kind->noise * noise);
        value *= 1 + kind->drift * (double)i / (double)kind->points;
        value *= random_uniform() < kind->mode_share ? 1 + kind->mode_size : 1;
        value *= i >= first_spike && i < first_spike + kind->spikes ? spike : 1;
        values[i] = 1e6 * rounded(value, kind->tick);
    }
}

static void tally_end(struct series_tally *tally, const struct series_kind *kind,
                      const struct ks_level_changes *changes)
{
    bool gradual = changes->count > 0, exact = changes->count == step_count(kind);
    for (size_t i = 0; i < changes->count; i++) {
        const struct ks_level_change *change = &changes->items[i];
        gradual &= change->gradual;
        if (!exact)
            continue;
        size_t at = kind->steps[i].at;
        double ratio = 1 + kind->steps[i].size;
        tally->changes++;
        tally->in_range += change->earliest <= at && at <= change->latest;
        tally->in_interval += change->low <= ratio && ratio <= change->high;
    }
    tally->exact += exact;
    tally->gradual += gradual;
}

static void watch(struct series_tally *tally, const struct series_kind *kind, const double *values)
{
    size_t steps = step_count(kind);
    unsigned found = 0, near = 0, all = (1U << steps) - 1;
    bool alarmed = false;
    for (size_t count = 1; count <= kind->points; count++) {
        struct ks_level_changes changes;
        assert_ok(ks_level_changes_find(&changes, values, count, KS_CHANGE_LEAST_PERCENT, &err));
        alarmed |= changes.count && (!steps || count <= kind->steps[0].at);
        for (size_t s = 0; s < steps; s++) {
            size_t at = kind->steps[s].at;
            for (size_t i = 0; count > at && count <= at + FOUND_WITHIN && i < changes.count; i++) {
                const struct ks_level_change *change = &changes.items[i];
                long away = labs((long)change->index - (long)at);
                bool alike = (change->ratio > 1) == (kind->steps[s].size > 0);
                found |= (unsigned)(alike && away <= FOUND_WITHIN) << s;
                near |= (unsigned)(alike && away <= NEAR) << s;
            }
        }
        if (count == kind->points)
            tally_end(tally, kind, &changes);
        ks_level_changes_free(&changes);
    }
    tally->alarmed += alarmed;
    tally->found += steps && found == all;
    tally->near += steps && near == all;
}

struct series_tally try_series(const struct series_kind *kind, int trials, uint64_t seed)
{
    static double values[MOST_POINTS];
    struct series_tally tally = {0};
    seed_random(seed);
    for (int trial = 0; trial < trials; trial++) {
        make_series(values, kind);
        watch(&tally, kind, values);
    }
    return tally;
}

enum { USUAL_RUNS = 5, MOST_RUNS = 30 };

static void make_peer(struct ks_peer *peer, double *times, const struct fleet_kind *kind,
                      double level)
{
    size_t choices = kind->most_runs - kind->least_runs + 1;
    size_t runs = kind->least_runs + (size_t)(random_uniform() * (double)choices);
    *peer = (struct ks_peer){times, .count = runs ? runs : USUAL_RUNS};
    level *= exp(kind->spread * random_normal());
    for (size_t i = 0; i < peer->count; i++) {
        double value = level * exp(kind->noise * draw(kind->shape));
        times[i] =
            1e6 * rounded(random_uniform() < kind->spike_share ? value * spike : value, kind->tick);
    }
}

struct fleet_tally try_fleets(const struct fleet_kind *kind, int trials, uint64_t seed)
{
    struct fleet_tally tally = {0};
    struct ks_peer *peers = calloc(kind->gpus, sizeof *peers);
    double *times = calloc(kind->gpus * MOST_RUNS, sizeof *times);
    assert_true(peers && times);
    size_t setups = kind->setups ? kind->setups : 1;
    seed_random(seed);
    for (int trial = 0; trial < trials; trial++) {
        bool wrong = false, missed = false, cleared = false;
        for (size_t setup = 0; setup < setups; setup++) {
            size_t slow = setup ? 0 : kind->slow;
            for (size_t i = 0; i < kind->gpus; i++)
                make_peer(&peers[i], times + i * MOST_RUNS, kind,
                          i < slow ? 1 + kind->slowdown : 1);
            struct ks_peer_spread spread;
            assert_ok(ks_peers_judge(&spread, peers, kind->gpus, setups * kind->gpus,
                                     kind->any_size ? 0 : KS_OUTLIER_LEAST_PERCENT, &err));
            for (size_t i = 0; i < kind->gpus; i++) {
                wrong |= i >= kind->slow && peers[i].standing == KS_OUTLIER;
                missed |= i < slow && peers[i].standing != KS_OUTLIER;
                cleared |= i < slow && peers[i].standing == KS_HEALTHY;
            }
        }
        tally.wrong += wrong;
        tally.exact += !wrong && !missed;
        tally.cleared += cleared;
    }
    free(peers);
    free(times);
    return tally;
}
