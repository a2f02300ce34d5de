/* Decides which run is compared with which. Works on lists of struct ks_run_head. */
#ifndef KS_PAIRING_H
#define KS_PAIRING_H
#include "core/run.h"
#include "core/selector.h"

struct ks_match {
    int64_t base, test; /* run ids */
};

struct ks_pairing {
    struct ks_match *matches;
    size_t count, capacity;
    json_t *on;         /* the keys that a pair has in common */
    json_t *unpaired;   /* {run, side, key, status} */
    json_t *superseded; /* {run, side, by}, and `differs` if it is another point, not a repeat */
};

/* Pairs two selections. `on` is a comma-separated list of keys, or NULL to derive it. Clear the
 * pairing whatever the result. */
int ks_pair_selections(struct ks_pairing *out, const struct ks_list *base,
                       const struct ks_selector *base_selector, const struct ks_list *test,
                       const struct ks_selector *test_selector, const char *on,
                       struct ks_error *err);

/* Pairs each arm of a job with its baseline. The heads are in order of point and arm, and
 * `by_device`, for a job that ran on several, also of pairing between those two. */
int ks_pair_arms(struct ks_pairing *out, const struct ks_list *heads, const json_t *sweep,
                 bool by_device, struct ks_error *err);

/* Whether an entry of `unpaired` or `superseded` leaves a point untested: a baseline with no
 * counterpart, a test run that failed, or a point that another one hides. */
bool ks_pairing_is_gap(const json_t *entry);
size_t ks_pairing_gaps(const struct ks_pairing *pairing);

/* A new object of the run's values for the keys in `on`; an absent one is null. */
json_t *ks_pairing_key(const json_t *on, const struct ks_run_head *head);

/* Whether two runs were measured together: as arms of one point, on one machine. */
bool ks_runs_are_together(const struct ks_run_head *a, const struct ks_run_head *b);

/* Beside the parameters, these are what make two runs the same experiment. */
extern const char *const ks_setup_keys[];

void ks_pairing_clear(struct ks_pairing *pairing);
#endif
