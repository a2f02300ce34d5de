/* What the rules about a pair's causes share: which changes are real and large enough to speak of,
 * and how to put them. Index 0 of each pair of values is base, and 1 is test. */
#ifndef KS_FINDINGS_CHANGES_H
#define KS_FINDINGS_CHANGES_H
#include "analysis/findings/rule.h"

/* A row, or one kernel of it. */
struct ks_change {
    size_t row;
    const struct ks_item *item[2]; /* the longest; NULL for a side that lacks it */
    double ns[2], launches[2];     /* an iteration's */
    bool is_part;                  /* the row holds other work too */
    bool real;                     /* see ks_changes_judge */
};

struct ks_changes {
    const struct ks_explanation *of;
    double whole_ns; /* the longer side's rows, in the unit of the pair's difference */
    struct ks_change *items;
    size_t count, capacity;
    bool no_memory;
};

/* changes.c */
struct ks_changes ks_changes_of(const struct ks_explanation *of); /* empty */
void ks_changes_clear(struct ks_changes *changes, struct ks_finding *tell_if_failed);
/* The row without its conversions. */
struct ks_change ks_change_of_row(const struct ks_explanation *of, size_t row);
void ks_changes_add(struct ks_changes *changes, struct ks_change change);
/* One change for each kernel of the row that is no conversion. */
void ks_changes_add_kernels(struct ks_changes *changes, size_t row);
void ks_changes_sort(struct ks_changes *changes); /* the largest change first */
/* Test minus base and test over base, in the pair's unit. */
double ks_change_ns(const struct ks_changes *changes, const struct ks_change *change);
double ks_change_ratio(const struct ks_changes *changes, const struct ks_change *change);

/* Whether both sides launch it as often, an iteration or an item. */
bool ks_launched_alike(const struct ks_changes *changes, const struct ks_change *change);

/* Whether the pair's verdict rests on a change of this size and sign. */
bool ks_decides_verdict(const struct ks_explanation *of, double change_ns);
bool ks_is_material(const struct ks_changes *changes, double change_ns);
/* Whether a single reading of each side differs by more than ordinary noise. */
bool ks_is_clear_ratio(double ratio);
/* Sorts the changes, and marks those that go the way of `sign` (1 is slower) by more than noise,
 * unless they are too small together. `allowed` is a ratio that something else explains, or 1.
 * Returns whether nearly all moved alike. */
bool ks_changes_judge(struct ks_changes *changes, int sign, double allowed);
/* Sets explains_ns, or at_stake_ns where the pair's metric does not count that cause. */
void ks_claim(struct ks_finding *out, const struct ks_explanation *of, enum ks_cause cause,
              double change_ns);

/* operations.c. Time by class of operation. */
enum { KS_OPERATIONS = KS_OPS + 3 };
struct ks_operation_times {
    struct ks_operation_time {
        const char *name; /* as under group=operation */
        double ns[2];
    } each[KS_OPERATIONS];
    size_t count;
};
const char *ks_change_operation(const struct ks_change *change);
void ks_operation_times_add(struct ks_operation_times *times, const struct ks_change *change);
/* The largest change first, or else the longest in base. */
void ks_operation_times_sort(struct ks_operation_times *times, bool by_change);
json_t *ks_operation_times_json(const struct ks_operation_times *times,
                                const struct ks_explanation *of);
bool ks_is_classified(const struct ks_operation_time *operation);
const char *ks_say_operation(const char *name); /* a plural, such as "GEMMs" */

/* circumstances.c. A new object {key: {base, test}} of what differs in the launch, the input or the
 * counters. `words`, unless NULL, gets the first few. */
json_t *ks_launch_changes(struct ks_buf *words, const struct ks_change *change);
/* Adds a sentence and an experiment if the runs' device, precision or problem size differs. */
bool ks_say_other_problem(struct ks_finding *out, const struct ks_pair *pair);

/* turns.c. Appends such as ", now on tensor cores and FP16 instead of FP32". Returns whether the
 * arithmetic itself changed. `operation`, unless NULL, is the class of the changes that count. */
bool ks_say_turns(struct ks_finding *out, const struct ks_changes *changes, const char *operation);

/* phrases.c */
struct ks_phrase ks_say_label(const char *name);    /* shorter than ks_say_name */
struct ks_phrase ks_say_factor(double ratio);       /* "5.93x", whichever way it goes */
struct ks_phrase ks_say_speed(double test_to_base); /* "5.93x slower", or "about as fast" */
struct ks_phrase ks_say_count(double count, const char *noun); /* "1 layer", "3 layers" */
struct ks_phrase ks_say_times(const double ns[2]);             /* "1.52 ms to 6.75 ms" */
const char *ks_item_label(const struct ks_item *item);         /* its layer, or else its name */
const char *ks_item_tactic(const struct ks_item *item);        /* or NULL */
const char *ks_item_noun(const struct ks_breakdown *of);       /* "kernel" or "layer" */
/* Lists the change under `key`, and its row under "rows". Returns its entry, borrowed; NULL once
 * the list is full. */
json_t *ks_list_change(struct ks_finding *out, const char *key, const struct ks_changes *changes,
                       const struct ks_change *change);
/* Takes over `members`. */
void ks_add_evidence(struct ks_finding *out, json_t *members);
#endif
