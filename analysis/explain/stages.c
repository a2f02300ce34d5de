#include "analysis/explain/stages.h"

#include "core/set.h"

#include <math.h>
#include <stdlib.h>

/* A library's call takes up to about ten kernels. A range with more is a stretch of the model. */
enum { MAX_KERNELS_OF_ONE_ROW = 12 };

/* Each side is a chain of 1 + a position among the candidates, in their order. */
struct bucket {
    uint32_t first[2], count[2];
    double launches[2];
};

struct chains {
    struct ks_matching *matching;
    const uint32_t *next;
};

int64_t ks_launch_key(double launches)
{
    return llround(fmin(launches, 1e15) * 1000);
}

static bool may_pair(const struct ks_item *a, const struct ks_item *b, bool among_several)
{
    enum ks_op first = a->traits.op % KS_OP_OTHER, second = b->traits.op % KS_OP_OTHER;
    bool alike = !first || !second || first == second ||
                 (ks_op_multiplies(first) && ks_op_multiplies(second));
    return alike && ks_launch_key(a->launches) == ks_launch_key(b->launches) &&
           (!among_several || (a->order != KS_NULL && b->order != KS_NULL));
}

static bool pair_up(struct chains chains, const struct bucket *bucket, enum ks_matched_by by)
{
    struct ks_candidate *all = chains.matching->all;
    if (bucket->count[0] != bucket->count[1])
        return false;
    for (uint32_t a = bucket->first[0], b = bucket->first[1]; a;
         a = chains.next[a], b = chains.next[b])
        if (!may_pair(all[a - 1].item, all[b - 1].item, bucket->count[0] > 1))
            return false;
    for (uint32_t a = bucket->first[0], b = bucket->first[1]; a;
         a = chains.next[a], b = chains.next[b])
        all[a - 1].row = all[b - 1].row = ks_matching_new_row(chains.matching, by);
    return true;
}

static void settle(struct chains chains, const struct bucket *bucket, struct ks_stage stage)
{
    struct ks_candidate *all = chains.matching->all;
    bool both = bucket->count[0] && bucket->count[1];
    if (!both && stage.policy != KS_LUMP_ALONE)
        return;
    if (stage.policy >= KS_PAIR && pair_up(chains, bucket, stage.by))
        return;
    if (stage.policy == KS_PAIR ||
        (stage.policy == KS_PAIR_OR_EQUAL &&
         ks_launch_key(bucket->launches[0]) != ks_launch_key(bucket->launches[1])))
        return;
    bool large = stage.policy == KS_LUMP_SMALL && bucket->count[0] > MAX_KERNELS_OF_ONE_ROW &&
                 bucket->count[1] > MAX_KERNELS_OF_ONE_ROW;
    enum ks_matched_by by = both || stage.by == KS_BY_OUTSIDE ? stage.by
                            : bucket->count[0]                ? KS_BY_BASE_ONLY
                                                              : KS_BY_TEST_ONLY;
    uint32_t row = large ? 0 : ks_matching_new_row(chains.matching, by);
    for (int side = 0; side < 2; side++) {
        for (uint32_t at = bucket->first[side]; at; at = chains.next[at]) {
            all[at - 1].row = row;
            if (large)
                all[at - 1].scope = bucket->first[0];
        }
    }
}

int ks_run_stage(struct ks_matching *matching, struct ks_stage stage, struct ks_error *err)
{
    struct ks_set buckets = KS_SET(struct bucket);
    uint32_t *next = calloc(matching->count + 1, sizeof *next);
    int status = next ? 0 : ks_fail_memory(err);
    for (size_t i = matching->count; !status && i--;) {
        const struct ks_candidate *each = &matching->all[i];
        struct ks_key key;
        if (each->row || !stage.key(&key, each))
            continue;
        struct bucket *bucket = ks_set_get(&buckets, &key, sizeof key, err);
        if (!bucket) {
            status = -1;
            break;
        }
        next[i + 1] = bucket->first[each->side];
        bucket->first[each->side] = (uint32_t)i + 1;
        bucket->count[each->side]++;
        bucket->launches[each->side] += each->item->launches;
    }
    for (size_t i = buckets.count; !status && i--;)
        settle((struct chains){matching, next}, ks_set_at(&buckets, i), stage);
    ks_set_free(&buckets);
    free(next);
    return status;
}
