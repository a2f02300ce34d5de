#include "daemon/baselines.h"

#include "daemon/compare.h"
#include "storage/baselines.h"

/* Clears the baseline. */
static int reply_with(json_t **out, struct ks_baseline *baseline, bool failed, struct ks_error *err)
{
    *out = failed ? NULL : ks_record_to_json(&ks_baseline_schema, baseline);
    ks_record_clear(&ks_baseline_schema, baseline);
    return failed ? -1 : *out ? 0 : ks_fail_memory(err);
}

int ks_baseline_set(json_t **out, struct ks_service *service, const char *name,
                    const char *selector, bool replace, const struct ks_caller *caller,
                    struct ks_error *err)
{
    struct ks_baseline baseline;
    struct ks_baseline_request request = {name, selector, replace, caller->token,
                                          KS_MAX_SELECTED_RUNS};
    ks_record_init(&ks_baseline_schema, &baseline);
    bool failed = ks_selector_check_name(name, err) ||
                  ks_baselines_set(&baseline, ks_service_store(service), &request, err);
    return reply_with(out, &baseline, failed, err);
}

int ks_baseline_delete(int64_t *id, struct ks_service *service, const char *name,
                       struct ks_error *err)
{
    return -(ks_selector_check_name(name, err) ||
             ks_baselines_delete(id, ks_service_store(service), name, err));
}

int ks_query_baseline(json_t **out, struct ks_service *service, const char *name,
                      struct ks_error *err)
{
    struct ks_baseline baseline;
    ks_record_init(&ks_baseline_schema, &baseline);
    bool failed = ks_selector_check_name(name, err) ||
                  ks_baselines_get(&baseline, ks_service_store(service), name, err);
    return reply_with(out, &baseline, failed, err);
}

int ks_query_baselines(json_t **out, struct ks_service *service, struct ks_page page,
                       struct ks_error *err)
{
    struct ks_list baselines = KS_LIST(ks_baseline_schema);
    bool failed = ks_baselines_list(&baselines, ks_service_store(service), page.cursor,
                                    page.limit + 1, err) ||
                  ks_page_by_id(out, ks_list_to_json(&baselines), page, err);
    ks_list_free(&baselines);
    return -failed;
}
