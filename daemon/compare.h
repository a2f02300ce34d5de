/* Loads the runs that a comparison needs and hands them to analysis/. */
#ifndef KS_DAEMON_COMPARE_H
#define KS_DAEMON_COMPARE_H
#include "analysis/pair.h"
#include "daemon/service.h"

enum { KS_MAX_SELECTED_RUNS = 20000 /* on a side */ };

struct ks_compare_request {
    const char *base, *test, *where, *on; /* the last two may be NULL */
    int metric;                           /* enum ks_metric, or -1 */
    double threshold_percent;             /* or NaN */
    enum ks_grouping grouping;
    size_t max_rows; /* or 0 */
    bool details;
    const char *pair; /* "BASE-TEST", the run ids of the only pair wanted; or NULL */
};

/* Parses `text`, which errors call `side`, and lists the runs that match both it and `where`. None,
 * or more than the limit, is an error. */
int ks_select_side(struct ks_list *heads, struct ks_selector *selector, struct ks_store *store,
                   const char *side, const char *text, const struct ks_selector *where,
                   struct ks_error *err);

/* Both append the comparison as JSON. */
int ks_compare_selections(struct ks_buf *out, struct ks_service *service,
                          const struct ks_compare_request *request, struct ks_error *err);

/* Ignores the request's selectors. A running job gives the points that it has. */
int ks_compare_job(struct ks_buf *out, struct ks_service *service, int64_t id,
                   const struct ks_compare_request *request, struct ks_error *err);

/* Reads a job's runs into `heads` and pairs its arms, within each device if it ran on several.
 * `planned` is how many pairs the whole job gives. */
struct ks_job;
struct ks_pairing;
int ks_pair_job(struct ks_pairing *out, size_t *planned, struct ks_list *heads,
                struct ks_store *store, const struct ks_job *job, const struct ks_jobspec *spec,
                struct ks_error *err);
#endif
