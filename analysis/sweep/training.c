#include "analysis/sweep/training.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    SETS = 5,
    MAX_NAMED_NUMBERS = 32, /* among more, a number that stands out alone is an outlier */
};

struct ks_tally {
    int64_t count, weight;
    uint32_t rank;
};

static void put_bit(uint64_t *points, size_t at, bool value)
{
    points[at / 64] |= (uint64_t)value << at % 64;
}

int ks_training_init(struct ks_training *training, const struct ks_lesson *lesson,
                     struct ks_error *err)
{
    const struct ks_space *space = lesson->space;
    size_t words = space->count / 64 + 1;
    uint64_t *sets = calloc(SETS * words, sizeof *sets);
    *training = (struct ks_training){lesson,
                                     words,
                                     .all = sets,
                                     .masks = {.value_size = words * sizeof *sets},
                                     .tallies = calloc(2 * space->count, sizeof(struct ks_tally)),
                                     .members = calloc(space->count, sizeof(uint32_t))};
    if (!sets || !training->tallies || !training->members)
        return ks_fail_memory(err);
    training->by_rank = training->tallies + space->count;
    training->wins = sets + words;
    training->losses = sets + 2 * words;
    training->chosen = sets + 3 * words;
    training->spare = sets + 4 * words;
    for (size_t i = 0; i < space->count; i++) {
        put_bit(training->wins, i, space->spots[i].winner == KS_TEST_WINS);
        put_bit(training->losses, i, space->spots[i].winner == KS_BASE_WINS);
    }
    return 0;
}

void ks_training_free(struct ks_training *training)
{
    free(training->all);
    free(training->tallies);
    free(training->members);
    ks_set_free(&training->masks);
}

void ks_training_hold_out(struct ks_training *training, size_t fold, size_t stride)
{
    size_t folds = training->lesson->folds, count = training->lesson->space->count;
    size_t held = fold < folds ? (count - fold + folds - 1) / folds : 0;
    training->scale = (double)count / (double)(count - held);
    memset(training->all, 0, training->masks.value_size);
    training->against = 0;
    for (size_t i = 0; i < count; i++) {
        bool kept = i % folds != fold && i / folds % stride == 0;
        put_bit(training->all, i, kept);
        training->against -= kept * ks_min(training->lesson->weights[i], 0);
    }
}

void ks_training_narrow(uint64_t *points, struct ks_training *training, struct ks_condition term)
{
    const struct ks_space *space = training->lesson->space;
    struct ks_error ignored;
    size_t known = training->masks.count;
    uint64_t *mask = ks_set_get(&training->masks, &term, sizeof term, &ignored);
    training->no_memory |= !mask;
    if (!mask)
        return;
    for (size_t i = 0; training->masks.count > known && i < space->count; i++)
        put_bit(mask, i, ks_condition_holds(term, space, i));
    for (size_t w = 0; w < training->words; w++)
        points[w] &= mask[w];
}

void ks_training_choose_rest(struct ks_training *training, const struct ks_predicate *predicate,
                             size_t except)
{
    memcpy(training->chosen, training->all, training->masks.value_size);
    for (size_t c = 0; c < predicate->count; c++) {
        if (c == except)
            continue;
        memcpy(training->spare, training->all, training->masks.value_size);
        for (size_t t = 0; t < predicate->clauses[c].count; t++)
            ks_training_narrow(training->spare, training, predicate->clauses[c].terms[t]);
        for (size_t w = 0; w < training->words; w++)
            training->chosen[w] &= ~training->spare[w];
    }
}

/* Leaves the chosen points in `members`. */
static struct ks_tally list_chosen(const struct ks_training *training)
{
    struct ks_tally total = {0};
    for (size_t w = 0; w < training->words; w++) {
        for (uint64_t bits = training->chosen[w]; bits; bits &= bits - 1) {
            size_t at = w * 64 + (size_t)__builtin_ctzll(bits);
            training->members[total.count++] = (uint32_t)at;
            total.weight += training->lesson->weights[at];
        }
    }
    return total;
}

int64_t ks_training_gain(const struct ks_training *training)
{
    return list_chosen(training).weight;
}

static double times_log(double count)
{
    return count > 0 ? count * log(count) : 0;
}

double ks_training_surprise(const struct ks_training *training)
{
    double nats = 0;
    for (int inside = 0; inside < 2; inside++) {
        int all = 0, wins = 0, losses = 0;
        for (size_t w = 0; w < training->words; w++) {
            uint64_t part = inside ? training->chosen[w] : training->all[w] & ~training->chosen[w];
            all += __builtin_popcountll(part);
            wins += __builtin_popcountll(part & training->wins[w]);
            losses += __builtin_popcountll(part & training->losses[w]);
        }
        nats +=
            times_log(all) - times_log(wins) - times_log(losses) - times_log(all - wins - losses);
    }
    return nats * training->scale;
}

/* The contrast is the variance that the split explains, signed. */
static double score_of(struct ks_tally kept, struct ks_tally total, int contrast)
{
    if (!contrast)
        return (double)kept.weight;
    double excess = (double)(contrast * (kept.weight * total.count - total.weight * kept.count));
    return excess * fabs(excess) / (double)(kept.count * (total.count - kept.count));
}

/* Lists the levels that the members have, in order. Returns how many, and sets how many of them are
 * numbers. The work is in proportion to the members, however many levels there are. */
static size_t tally_levels(size_t *numbers, const struct ks_training *training,
                           const struct ks_axis *axis, int64_t members)
{
    uint64_t *seen = memset(training->spare, 0, training->masks.value_size);
    for (int64_t i = 0; i < members; i++) {
        uint32_t rank = axis->ranks[training->members[i]];
        if (!training->by_rank[rank].count++)
            put_bit(seen, rank, true);
        training->by_rank[rank].weight += training->lesson->weights[training->members[i]];
    }
    size_t count = *numbers = 0;
    for (size_t w = 0; w * 64 < axis->count; w++) {
        for (; seen[w]; seen[w] &= seen[w] - 1) {
            uint32_t rank = (uint32_t)w * 64 + (uint32_t)__builtin_ctzll(seen[w]);
            training->tallies[count] = training->by_rank[rank];
            training->tallies[count++].rank = rank;
            training->by_rank[rank] = (struct ks_tally){0};
            *numbers += rank < axis->numbers;
        }
    }
    return count;
}

/* Sets the axis's best threshold and its best test for equality. */
static void split_axis(struct ks_split best[2], const struct ks_training *training, uint32_t at,
                       struct ks_tally total, int contrast)
{
    const struct ks_axis *axis = &training->lesson->space->axes[at];
    size_t numbers, present = tally_levels(&numbers, training, axis, total.count);
    best[0] = best[1] = (struct ks_split){.score = -INFINITY};
    for (uint32_t relation = axis->numbers > 1 ? 0 : KS_EQUAL; relation < KS_RELATIONS;
         relation++) {
        bool names = relation >= KS_EQUAL;
        struct ks_tally kept = {0};
        for (size_t i = names && axis->numbers > MAX_NAMED_NUMBERS ? numbers : 0;
             i < (names ? present : numbers); i++) {
            struct ks_tally here = training->tallies[relation == KS_AT_LEAST ? numbers - 1 - i : i];
            if (!names)
                kept =
                    (struct ks_tally){kept.count + here.count, .weight = kept.weight + here.weight};
            else if (relation == KS_EQUAL)
                kept = here;
            else
                kept = (struct ks_tally){total.count - here.count,
                                         .weight = total.weight - here.weight};
            if (!kept.count || kept.count == total.count)
                continue;
            double score = score_of(kept, total, contrast);
            if (score > best[names].score)
                best[names] = (struct ks_split){{at, relation, here.rank}, score};
        }
    }
}

static void rank_split(struct ks_split *ranked, size_t count, struct ks_split split)
{
    size_t place = count;
    while (place && split.score > ranked[place - 1].score)
        place--;
    if (place == count)
        return;
    memmove(ranked + place + 1, ranked + place, (count - place - 1) * sizeof *ranked);
    ranked[place] = split;
}

void ks_training_split(struct ks_split *out, size_t count, struct ks_training *training,
                       int contrast)
{
    struct ks_tally total = list_chosen(training);
    for (size_t i = 0; i < count; i++)
        out[i] = (struct ks_split){.score = -INFINITY};
    for (uint32_t at = 0; at < training->lesson->space->axis_count; at++) {
        if (!training->lesson->usable[at])
            continue;
        struct ks_split best[2];
        split_axis(best, training, at, total, contrast);
        rank_split(out, count, best[0]);
        if (best[1].score != best[0].score)
            rank_split(out, count, best[1]);
    }
}
