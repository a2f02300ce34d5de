/* Named baselines as clients set and read them. */
#ifndef KS_BASELINES_H
#define KS_BASELINES_H
#include "daemon/queries.h"

/* Gives the name to the runs that match now. */
int ks_baseline_set(json_t **out, struct ks_service *service, const char *name,
                    const char *selector, bool replace, const struct ks_caller *caller,
                    struct ks_error *err);
int ks_baseline_delete(int64_t *id, struct ks_service *service, const char *name,
                       struct ks_error *err);

int ks_query_baseline(json_t **out, struct ks_service *service, const char *name,
                      struct ks_error *err);
int ks_query_baselines(json_t **out, struct ks_service *service, struct ks_page page,
                       struct ks_error *err);
#endif
