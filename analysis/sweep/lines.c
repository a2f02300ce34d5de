/* Walks every line of a sweep, for changes of winner and jumps in cost. */
#include "analysis/sweep/reversal.h"
#include "core/sort.h"

#include <math.h>
#include <strings.h>

enum {
    /* Two points cannot show a trend, so none can be broken. */
    MIN_TREND = 3,
    /* So many single captures in a row that lead by half the threshold are a lead, if a slight one.
     */
    MIN_LEANING = 3,
    /* Fewer differences between neighbours say more about the sweep's shape than about its noise.
     */
    MIN_NOISE_SAMPLES = 8,
    /* Without that estimate, the two leads must be this many thresholds apart: over three
     * deviations of their difference, if each time is off by 3 %. */
    BLIND_SWING = 4,
    /* With it, the smaller lead must reach this fraction of its bound: one or two deviations. */
    LEAD_FRACTION = 5,
};
/* Three times the drift that is allowed between two jobs, as points are not measured together. */
static const double min_jump = 1.15;
/* Neighbours that differ more than this show a rough sweep, not a noisy machine. */
static const double max_noise = 1.5;
/* Of a normal variable's magnitude, in standard deviations. */
static const double median_magnitude = 0.6745;

static const char *const batch_keys[] = {
    "batch", "batch_size", "batch size",  "batch-size",       "batchsize",
    "bs",    "bsz",        "micro_batch", "micro_batch_size", "minibatch"};

struct stop {
    uint64_t line;
    uint32_t rank;
    const struct ks_spot *spot;
};

struct walk {
    const struct ks_space *space;
    size_t axis, lines;
    struct stop *stops; /* line after line, each in the order of the key */
    size_t count;
    bool counts_items;
    /* For single captures, which have no interval: a difference between two log speed-ups that
     * noise should reach nowhere in the sweep. NaN if unknown. */
    double noise_bound;
};

/* Points in a row at which one side leads, with any ties among them. */
struct lead {
    int winner;
    bool sure;
    size_t first, last, peak;
};

bool ks_axes_move_together(const struct ks_space *space, size_t first, size_t second)
{
    const struct ks_axis *a = &space->axes[first], *b = &space->axes[second];
    return first == second || (a->numbers == b->numbers && a->numbers >= MIN_TREND &&
                               !memcmp(a->ranks, b->ranks, space->count * sizeof *a->ranks));
}

static int by_line(const void *left, const void *right)
{
    const struct stop *a = left, *b = right;
    return a->line != b->line ? (a->line > b->line) - (a->line < b->line)
                              : ks_order(a->rank, b->rank);
}

static size_t line_length(const struct walk *walk, size_t start)
{
    size_t end = start + 1;
    while (end < walk->count && walk->stops[end].line == walk->stops[start].line)
        end++;
    return end - start;
}

/* Whether a point's winner was found by measuring or by running out of memory. What is unsupported
 * goes by divisibility more than by size. */
static bool is_on_lines(const struct ks_spot *spot)
{
    return spot->sides[0].status != KS_RUN_UNSUPPORTED &&
           spot->sides[1].status != KS_RUN_UNSUPPORTED;
}

static void lay_out(struct walk *walk, size_t at)
{
    const struct ks_space *space = walk->space;
    const struct ks_axis *axis = &space->axes[at];
    walk->axis = at;
    walk->count = walk->lines = 0;
    walk->counts_items = false;
    for (size_t i = 0; i < KS_COUNT(batch_keys); i++)
        walk->counts_items |= !strcasecmp(axis->key, batch_keys[i]);
    for (size_t i = 0; axis->numbers > 1 && i < space->count; i++)
        if (axis->ranks[i] < axis->numbers && is_on_lines(&space->spots[i]))
            walk->stops[walk->count++] =
                (struct stop){space->spots[i].hash, axis->ranks[i], &space->spots[i]};
    for (size_t other = 0; other < space->axis_count; other++) {
        if (!ks_axes_move_together(space, at, other))
            continue;
        walk->count = other < at ? 0 : walk->count;
        walk->counts_items &= other == at;
        for (size_t i = 0; i < walk->count; i++)
            walk->stops[i].line -= space->axes[other].levels[walk->stops[i].rank]->hash;
    }
    ks_sort(walk->stops, walk->count, sizeof *walk->stops, by_line);
    for (size_t start = 0, length; start < walk->count; start += length)
        walk->lines += (length = line_length(walk, start)) > 1;
}

static int by_size(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

static double median(double *values, size_t count)
{
    ks_sort(values, count, sizeof *values, by_size);
    return values[count / 2];
}

/* Differences between neighbours hold the noise and the sweep's shape; second differences lose each
 * line's slope. The smallest estimate has the least of the shape. */
static void estimate_noise(struct walk *walk, double *scratch)
{
    static const struct {
        size_t span;
        double factors[3], variance;
    } differences[] = {{2, {1, -1}, 2}, {3, {1, -2, 1}, 6}};
    for (size_t d = 0; d < KS_COUNT(differences); d++) {
        size_t count = 0, span = differences[d].span;
        for (size_t at = 0; at + span <= walk->count; at++) {
            const struct stop *stop = &walk->stops[at];
            double sum = stop->line == stop[span - 1].line ? 0 : NAN;
            for (size_t i = 0; i < span; i++)
                sum += stop[i].spot->evidence == KS_SINGLE
                           ? differences[d].factors[i] * stop[i].spot->log_speedup
                           : NAN;
            if (!isnan(sum))
                scratch[count++] = sum;
        }
        if (count < MIN_NOISE_SAMPLES)
            continue;
        double middle = median(scratch, count);
        for (size_t i = 0; i < count; i++)
            scratch[i] = fabs(scratch[i] - middle);
        double noise = median(scratch, count) / median_magnitude / sqrt(differences[d].variance);
        /* A normal tail bound over all steps, widened for the error of the estimate itself. */
        double steps = (double)(walk->space->count * walk->space->axis_count);
        double bound = noise * sqrt(4 * log(steps / KS_ALPHA)) * (1 + 3 / sqrt((double)count));
        walk->noise_bound = fmin(walk->noise_bound, fmin(bound, log(max_noise)));
    }
}

/* Sets each side's rise in the cost of a unit of work, if the work is known to grow. */
static void cost_step(struct ks_reversal *step, const struct walk *walk)
{
    const struct ks_spot *from = step->from, *to = step->to;
    double low = json_number_value(from->levels[walk->axis]->value),
           high = json_number_value(to->levels[walk->axis]->value);
    bool alike = from->metric == to->metric && !from->whole_capture && !to->whole_capture;
    step->per_item = walk->counts_items && low > 0;
    for (size_t s = 0; s < 2; s++) {
        double growth = to->sides[s].work / from->sides[s].work;
        /* Rates are rounded, so work that is really constant may seem to grow a little. */
        growth = growth > sqrt(min_jump) ? growth : NAN;
        if (step->per_item)
            growth = to->metric == KS_THROUGHPUT ? 1 : high / low;
        double rise = log(to->sides[s].ns / from->sides[s].ns / growth);
        step->rises[s] = alike && isfinite(rise) ? rise : NAN;
    }
}

static struct ks_reversal step_of(const struct walk *walk, const struct ks_spot *from,
                                  const struct ks_spot *to)
{
    struct ks_reversal step = {walk->space, walk->axis, walk->lines, .from = from, .to = to};
    cost_step(&step, walk);
    return step;
}

/* The sides whose cost jumps on the way to line[at]. */
static unsigned jumps_at(const struct ks_reversal *step, const struct walk *walk,
                         const struct stop *line, size_t at)
{
    const struct ks_spot *from = step->from, *to = step->to;
    size_t s = step->rises[1] > step->rises[0];
    double rise = step->rises[s], other = step->rises[!s];
    double noise = to->evidence == KS_SINGLE ? fmax(walk->noise_bound, 0) : 0;
    if (!(rise >= fmax(log(min_jump), to->threshold) && !isnan(other) &&
          rise > hypot(from->sides[s].radius, to->sides[s].radius) + noise / M_SQRT2))
        return 0;
    if (other < rise / 2)
        return rise - other > hypot(from->radius, to->radius) + noise ? 1u << s : 0;
    /* Both sides alike: a cache outgrown is no news, arms that took turns share the machine's
     * drift, and a throughput that only ever falls counts batches. */
    bool was_flat = at > 1 && step_of(walk, line[0].spot, from).rises[s] <= 0;
    bool one_machine = to->evidence == KS_PAIRED && !from->sure_winner && !to->sure_winner;
    return step->per_item && was_flat && !one_machine && other >= log(min_jump) ? KS_BOTH_JUMP : 0;
}

static int leaning(const struct ks_spot *spot)
{
    if (spot->evidence != KS_SINGLE ||
        !(fabs(spot->log_speedup) > spot->threshold / 2 + spot->radius))
        return 0;
    return spot->log_speedup > 0 ? KS_TEST_WINS : KS_BASE_WINS;
}

/* Finds the next lead from *at on, and moves *at past it. Its winner is 0 if there is none. */
static struct lead next_lead(const struct stop *line, size_t length, size_t *at)
{
    struct lead lead = {0};
    size_t i = *at;
    for (; i < length; i++) {
        const struct ks_spot *spot = line[i].spot;
        size_t slight = 0;
        while (slight < MIN_LEANING && i + slight < length && leaning(spot) &&
               !line[i + slight].spot->sure_winner &&
               leaning(line[i + slight].spot) == leaning(spot))
            slight++;
        int winner = slight == MIN_LEANING ? leaning(spot) : spot->sure_winner;
        if (!winner)
            continue;
        if (lead.winner == -winner)
            break;
        if (!lead.winner || (spot->sure_winner && !lead.sure))
            lead = (struct lead){winner, spot->sure_winner, i, i, i};
        if (spot->sure_winner || !lead.sure)
            lead.last = spot->sure_winner ? i : i + MIN_LEANING - 1;
        if (winner * spot->log_speedup > winner * line[lead.peak].spot->log_speedup)
            lead.peak = i;
    }
    *at = i;
    return lead;
}

/* Whether the speed-up only rises or only falls, along a line too long for that to be chance. */
static bool is_steady(const struct walk *walk, const struct stop *line, size_t length)
{
    size_t rises = 0, falls = 0;
    double chance = (double)walk->lines;
    for (size_t i = 1; i < length; i++) {
        rises += line[i].spot->log_speedup > line[i - 1].spot->log_speedup;
        falls += line[i].spot->log_speedup < line[i - 1].spot->log_speedup;
        chance /= (double)(i + 1);
    }
    return (rises == length - 1 || falls == length - 1) && chance <= KS_ALPHA;
}

/* Running out of memory has no speed-up, and is no noise. */
static bool is_noise(const struct ks_spot *a, const struct ks_spot *b, const struct walk *walk)
{
    double swing = fabs(a->log_speedup - b->log_speedup);
    if (isnan(swing) || (a->evidence != KS_SINGLE && b->evidence != KS_SINGLE))
        return false;
    if (isnan(walk->noise_bound))
        return swing <= BLIND_SWING * a->threshold;
    return swing <= walk->noise_bound ||
           fmin(fabs(a->log_speedup), fabs(b->log_speedup)) <= walk->noise_bound / LEAD_FRACTION;
}

static int add(struct ks_reversals *out, struct ks_reversal reversal, struct ks_error *err)
{
    struct ks_reversal *items =
        ks_array_grow(out->items, out->count, &out->capacity, sizeof *items, err);
    if (!items)
        return -1;
    out->items = items;
    items[out->count++] = reversal;
    return 0;
}

static int walk_line(struct ks_reversals *out, const struct walk *walk, const struct stop *line,
                     size_t length, struct ks_error *err)
{
    size_t crossover = out->count, at = 0;
    bool steady = is_steady(walk, line, length);
    for (struct lead old = next_lead(line, length, &at), new; old.winner; old = new) {
        new = next_lead(line, length, &at);
        if (!new.winner || !(old.sure || new.sure) ||
            (!steady && is_noise(line[old.peak].spot, line[new.peak].spot, walk)))
            continue;
        struct ks_reversal turn = step_of(walk, line[old.last].spot, line[new.first].spot);
        size_t passed = new.first;
        while (passed - 1 > old.last && new.winner * line[passed - 1].spot->log_speedup > 0)
            passed--;
        turn.winner = new.winner;
        turn.passes[0] = line[passed - 1].spot;
        turn.passes[1] = line[passed].spot;
        turn.peak = line[new.peak].spot;
        if (add(out, turn, err))
            return -1;
    }
    size_t end = out->count;
    for (at = 1; at < length && length >= MIN_TREND; at++) {
        struct ks_reversal step = step_of(walk, line[at - 1].spot, line[at].spot);
        step.jumps = jumps_at(&step, walk, line, at);
        bool crosses = crossover < end && out->items[crossover].to == step.to;
        if (crosses && out->items[crossover].from == step.from)
            out->items[crossover].jumps = step.jumps;
        else if (step.jumps && add(out, step, err))
            return -1;
        crossover += crosses;
    }
    return 0;
}

int ks_reversals_find(struct ks_reversals *out, const struct ks_space *space, struct ks_error *err)
{
    struct walk walk = {space, .stops = calloc(space->count, sizeof *walk.stops),
                        .noise_bound = NAN};
    double *scratch = calloc(space->count, sizeof *scratch);
    int status = walk.stops && scratch ? 0 : ks_fail_memory(err);
    for (size_t at = 0; at < space->axis_count && !status; at++) {
        lay_out(&walk, at);
        estimate_noise(&walk, scratch);
    }
    for (size_t at = 0; at < space->axis_count && !status; at++) {
        lay_out(&walk, at);
        for (size_t start = 0, length; start < walk.count && !status; start += length) {
            length = line_length(&walk, start);
            status = walk_line(out, &walk, walk.stops + start, length, err);
        }
    }
    free(walk.stops);
    free(scratch);
    return status;
}
