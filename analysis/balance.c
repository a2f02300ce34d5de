#include "analysis/balance.h"

#include "analysis/names.h"
#include "core/set.h"

#include <math.h>
#include <string.h>

/* Counts this close hold the same work, for a verdict whose threshold is 5 %. */
static const double count_margin = 0.02;
/* Kernels of equal name that take this share of both captures settle the matter by themselves. */
static const double decisive_share = 0.25;
/* A class's launches that change by the same factor, within this, change together. */
static const double class_margin = 0.1;
enum { MAX_CLASSED_NAMES = 500 }; /* the largest of a side */

/* All launches of one name, or of one class of operation. */
struct count {
    const char *name[2];
    double launches[2], share[2];
    double longest[2]; /* a class's longest kernel's launches */
};

/* The time-weighted vote on whether test launches more, or fewer. */
struct vote {
    double weight, for_more, for_fewer;
    const struct count *witness[2]; /* for fewer, and for more */
};

static double weight_of(const struct count *count)
{
    return fmin(count->share[0], count->share[1]);
}

static double log_ratio(const double launches[2])
{
    return log(launches[1] / launches[0]);
}

static void cast(struct vote *vote, const struct count *count, double change)
{
    vote->weight += weight_of(count);
    if (fabs(change) <= count_margin)
        return;
    *(change > 0 ? &vote->for_more : &vote->for_fewer) += weight_of(count);
    const struct count **witness = &vote->witness[change > 0];
    if (!*witness || weight_of(count) > weight_of(*witness))
        *witness = count;
}

static const struct count *majority(const struct vote *vote, double needed_share)
{
    double needed = needed_share * vote->weight;
    return vote->for_more > needed    ? vote->witness[1]
           : vote->for_fewer > needed ? vote->witness[0]
                                      : NULL;
}

static int count_names(struct ks_set *names, const struct ks_run *run, int side)
{
    struct ks_error unused;
    for (size_t i = 0; i < run->kernels.count; i++) {
        const struct ks_kernel *kernel = ks_list_at(&run->kernels, i);
        if (!kernel->name || kernel->launches <= 0 || kernel->total_ns < 0)
            continue;
        struct count *count = ks_set_get(names, kernel->name, strlen(kernel->name), &unused);
        if (!count)
            return -1;
        count->name[side] = kernel->name;
        count->launches[side] += (double)kernel->launches;
        count->share[side] += (double)kernel->total_ns / (double)ks_max(run->head.kernel_ns, 1);
    }
    return 0;
}

/* Another kernel may take more launches for the same work, so a class votes only where its total
 * and its longest kernel agree. Kernels of no known class vote as one, where they are the bulk. */
static struct vote vote_by_class(struct count classes[KS_OPS], const struct ks_set *names)
{
    size_t classed[2] = {0};
    for (size_t i = 0; i < names->count; i++) {
        const struct count *count = ks_set_at(names, i);
        int side = !count->name[0];
        if (count->name[!side] || classed[side]++ >= MAX_CLASSED_NAMES)
            continue;
        struct ks_traits traits = ks_name_traits(count->name[side]);
        struct count *class = &classes[traits.variant > KS_VARIANT_WINOGRAD ? 0
                                       : traits.op                          ? traits.op
                                                                            : KS_OP_OTHER];
        if (!class->name[side]) {
            class->name[side] = count->name[side];
            class->longest[side] = count->launches[side];
        }
        class->launches[side] += count->launches[side];
        class->share[side] += count->share[side];
    }
    struct vote vote = {0};
    for (const struct count *class = classes + 1; class < classes + KS_OPS; class ++) {
        if (!class->name[0] || !class->name[1] ||
            (class == classes + KS_OP_OTHER &&
             weight_of(class) < fmax(vote.weight, decisive_share)))
            continue;
        double change = log_ratio(class->longest);
        cast(&vote, class, fabs(change - log_ratio(class->launches)) <= class_margin ? change : 0);
    }
    return vote;
}

static struct ks_balance shown_by(const struct count *count, const double *launches)
{
    return (struct ks_balance){true, {count->name[0], count->name[1]}, {launches[0], launches[1]}};
}

static struct ks_balance judge(const struct ks_set *names)
{
    struct vote by_name = {0};
    for (size_t i = 0; i < names->count; i++) {
        const struct count *count = ks_set_at(names, i);
        if (count->name[0] && count->name[1])
            cast(&by_name, count, log_ratio(count->launches));
    }
    const struct count *kernel = majority(&by_name, 0.5);
    if (by_name.weight >= decisive_share)
        return kernel ? shown_by(kernel, kernel->launches) : (struct ks_balance){0};

    struct count classes[KS_OPS] = {0};
    struct vote by_class = vote_by_class(classes, names);
    const struct count *class = majority(&by_class, kernel ? 0.5 : 0.9);
    /* A few small kernels of equal name may be set-up, which does not grow with the iterations. */
    if (class && (!kernel || (log_ratio(class->longest) > 0) == (log_ratio(kernel->launches) > 0)))
        return shown_by(class, class->longest);
    return kernel && by_class.weight < by_name.weight ? shown_by(kernel, kernel->launches)
                                                      : (struct ks_balance){0};
}

struct ks_balance ks_balance_of(const struct ks_run *base, const struct ks_run *test)
{
    if (base->head.iterations != KS_NULL || test->head.iterations != KS_NULL)
        return (struct ks_balance){0};
    struct ks_set names = KS_SET(struct count);
    struct ks_balance balance = count_names(&names, base, 0) || count_names(&names, test, 1)
                                    ? (struct ks_balance){.unequal = true}
                                    : judge(&names);
    ks_set_free(&names);
    return balance;
}
