/* A local search for a short rule. Weights decide what a rule should say. Counts decide how long it
 * may be, by minimum description length, so that one costly outlier cannot buy a clause. */
#include "analysis/sweep/training.h"

#include <math.h>

enum {
    /* First terms tried for a region. The first region gets more, since keys that matter only
     * together look like noise one at a time. */
    SEEDS = 3,
    FIRST_SEEDS = 8,
    /* A larger sweep is searched on a part that has this many points, and this many of the rarer
     * winner; the rule is then fitted to all. */
    SEARCH_POINTS = 4096,
    SEARCH_RARE_POINTS = 256,
    MAX_STEPS = 8, /* twice what the longest rule needs */
    /* A term must save this fraction of what is lost without it, or it is not worth reading. */
    TERM_WORTH = 25,
};

struct candidate {
    struct ks_predicate predicate;
    int64_t terms, loss; /* the loss is the weight of the points that it gets wrong */
    double nats;
};

static void assess(struct candidate *candidate, struct ks_training *training)
{
    const struct ks_predicate *predicate = &candidate->predicate;
    const struct ks_space *space = training->lesson->space;
    ks_training_choose_rest(training, predicate, KS_MAX_CLAUSES);
    candidate->terms = (int64_t)ks_predicate_terms(predicate);
    candidate->loss = ks_training_gain(training) + training->against;
    candidate->nats = ks_training_surprise(training);
    /* A second region's share of wins is one more parameter, priced as in Schwarz's criterion. */
    candidate->nats += candidate->terms ? log((double)space->count) / 2 : 0;
    double axes = 0;
    for (size_t i = 0; i < space->axis_count; i++)
        axes += training->lesson->usable[i];
    for (size_t c = 0; c < predicate->count; c++)
        for (size_t t = 0; t < predicate->clauses[c].count; t++)
            candidate->nats +=
                log(2 * axes * (double)space->axes[predicate->clauses[c].terms[t].axis].count);
}

static bool earns_length(const struct candidate *longer, const struct candidate *shorter)
{
    return TERM_WORTH * (shorter->loss - longer->loss) >
               shorter->loss * (longer->terms - shorter->terms) &&
           longer->nats < shorter->nats;
}

static bool is_better(const struct candidate *a, const struct candidate *b)
{
    if (a->terms == b->terms)
        return a->loss != b->loss ? a->loss < b->loss : a->predicate.count < b->predicate.count;
    return a->terms > b->terms ? earns_length(a, b) : !earns_length(b, a);
}

/* Chooses the points that a clause alone lets in, or would without the term at `except`. */
static void choose_own(struct ks_training *training, const struct ks_predicate *predicate, size_t c,
                       size_t except)
{
    ks_training_choose_rest(training, predicate, c);
    for (size_t t = 0; c < predicate->count && t < predicate->clauses[c].count; t++)
        if (t != except)
            ks_training_narrow(training->chosen, training, predicate->clauses[c].terms[t]);
}

/* Puts in each term's place the best one that there is, given all the others. */
static void refit(struct candidate *candidate, struct ks_training *training)
{
    struct ks_predicate *predicate = &candidate->predicate;
    for (size_t c = 0; c < predicate->count; c++) {
        for (size_t t = 0; t < predicate->clauses[c].count; t++) {
            struct ks_split best;
            choose_own(training, predicate, c, t);
            ks_training_split(&best, 1, training, 0);
            if (isfinite(best.score))
                predicate->clauses[c].terms[t] = best.term;
        }
    }
    assess(candidate, training);
}

/* Drops the term or the clause that is least worth its place, if any is not. */
static bool prune(struct candidate *candidate, struct ks_training *training)
{
    struct candidate best = *candidate;
    for (size_t c = 0; c < candidate->predicate.count; c++) {
        size_t terms = candidate->predicate.clauses[c].count;
        for (size_t t = terms > 1 ? 0 : terms; t <= terms; t++) {
            struct candidate less = *candidate;
            struct ks_clause *clause = &less.predicate.clauses[c];
            if (t < terms)
                clause->terms[t] = clause->terms[--clause->count];
            else
                *clause = less.predicate.clauses[--less.predicate.count];
            assess(&less, training);
            if (is_better(&less, candidate) &&
                (best.terms == candidate->terms || less.loss < best.loss))
                best = less;
        }
    }
    bool shorter = best.terms < candidate->terms;
    *candidate = best;
    return shorter;
}

static void settle(struct candidate *candidate, struct ks_training *training)
{
    assess(candidate, training);
    for (int step = 0; step < MAX_STEPS; step++) {
        struct candidate before = *candidate;
        refit(candidate, training);
        while (prune(candidate, training))
            continue;
        if (candidate->terms == before.terms && candidate->loss >= before.loss)
            break;
    }
}

/* Grows a region from a first term within the chosen points, and keeps as many of its terms as give
 * the most weight of that sign, at `price` a term. */
static struct ks_clause grow(struct ks_training *training, struct ks_split split, int sign,
                             int64_t price)
{
    struct ks_clause region = {0};
    int64_t most = INT64_MIN;
    for (size_t t = 0; t < KS_CLAUSE_TERMS && isfinite(split.score); t++) {
        region.terms[t] = split.term;
        ks_training_narrow(training->chosen, training, split.term);
        int64_t worth = sign * ks_training_gain(training) - price * (int64_t)t;
        if (worth > most) {
            most = worth;
            region.count = t + 1;
        }
        ks_training_split(&split, 1, training, sign);
    }
    region.count = most > price ? region.count : 0;
    return region;
}

/* Only roughly so for a threshold on a key that has other values than numbers. */
static struct ks_condition opposite(struct ks_condition term, const struct ks_space *space)
{
    uint32_t numbers = (uint32_t)space->axes[term.axis].numbers;
    if (term.relation >= KS_EQUAL)
        return (struct ks_condition){term.axis, term.relation == KS_EQUAL ? KS_UNEQUAL : KS_EQUAL,
                                     term.rank};
    if (term.relation == KS_AT_LEAST && term.rank)
        return (struct ks_condition){term.axis, KS_AT_MOST, term.rank - 1};
    if (term.relation == KS_AT_MOST && term.rank + 1 < numbers)
        return (struct ks_condition){term.axis, KS_AT_LEAST, term.rank + 1};
    return (struct ks_condition){term.axis, KS_EQUAL, numbers};
}

/* Takes a region out of a clause, which becomes one clause for each way of lying outside it. Past
 * the last clause, adds the region as a new one. Fails if that does not fit. */
static bool change(struct ks_predicate *predicate, size_t c, const struct ks_clause *region,
                   const struct ks_space *space)
{
    bool adds = c == predicate->count;
    if (!region->count || predicate->count + (adds ? 1 : region->count - 1) > KS_MAX_CLAUSES)
        return false;
    if (adds) {
        predicate->clauses[predicate->count++] = *region;
        return true;
    }
    struct ks_clause whole = predicate->clauses[c];
    if (whole.count == KS_CLAUSE_TERMS)
        return false;
    for (size_t t = 0; t < region->count; t++) {
        struct ks_clause *part = &predicate->clauses[t ? predicate->count++ : c];
        *part = whole;
        part->terms[part->count++] = opposite(region->terms[t], space);
    }
    return true;
}

static bool improve(struct candidate *candidate, struct ks_training *training)
{
    const struct candidate from = *candidate;
    size_t seed_count = from.terms ? SEEDS : FIRST_SEEDS;
    bool improved = false;
    for (size_t c = 0; c <= from.predicate.count && from.loss; c++) {
        int sign = c < from.predicate.count ? KS_BASE_WINS : KS_TEST_WINS;
        struct ks_split seeds[FIRST_SEEDS];
        choose_own(training, &from.predicate, c, KS_CLAUSE_TERMS);
        ks_training_split(seeds, seed_count, training, sign);
        for (size_t i = 0; i < seed_count && isfinite(seeds[i].score); i++) {
            choose_own(training, &from.predicate, c, KS_CLAUSE_TERMS);
            struct ks_clause region = grow(training, seeds[i], sign, from.loss / TERM_WORTH);
            struct candidate next = from;
            if (!change(&next.predicate, c, &region, training->lesson->space))
                continue;
            settle(&next, training);
            if (next.terms <= KS_RULE_TERMS && is_better(&next, candidate)) {
                *candidate = next;
                improved = true;
            }
        }
    }
    return improved;
}

/* Searches from both ends, since a rule that is short to say may have a long opposite. */
static struct ks_predicate learn(struct ks_training *training, size_t fold, size_t stride)
{
    ks_training_hold_out(training, fold, stride);
    struct candidate ends[] = {{.predicate.count = 0}, {.predicate.count = 1}};
    assess(&ends[0], training);
    assess(&ends[1], training);
    struct candidate best = ends[ends[1].loss < ends[0].loss];
    for (size_t i = 0; i < KS_COUNT(ends); i++) {
        for (int step = 0; step < MAX_STEPS && improve(&ends[i], training); step++)
            continue;
        if (is_better(&ends[i], &best))
            best = ends[i];
    }
    if (stride > 1) {
        ks_training_hold_out(training, fold, 1);
        settle(&best, training);
    }
    return best.predicate;
}

int ks_predicates_learn(struct ks_predicate *out, const struct ks_lesson *lesson,
                        struct ks_error *err)
{
    int64_t wins = 0, count = (int64_t)lesson->space->count;
    for (int64_t i = 0; i < count; i++)
        wins += lesson->weights[i] > 0;
    size_t stride = (size_t)ks_max(
        ks_min(ks_min(wins, count - wins) / SEARCH_RARE_POINTS, count / SEARCH_POINTS), 1);
    struct ks_training training;
    int status = ks_training_init(&training, lesson, err);
    if (!status) {
        struct ks_predicate whole = out[lesson->folds] = learn(&training, lesson->folds, stride);
        for (size_t fold = 0; fold < lesson->folds; fold++)
            out[fold] = ks_predicate_terms(&whole) ? learn(&training, fold, stride) : whole;
        status = training.no_memory ? ks_fail_memory(err) : 0;
    }
    ks_training_free(&training);
    return status;
}
