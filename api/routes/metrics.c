/* What Prometheus scrapes. */
#include "daemon/metrics/metrics.h"
#include "api/routes/handler.h"
#include "api/traffic.h"
#include "core/text.h"
#include "daemon/metrics/exposition.h"

static const char *const scopes[] = {"node", "fleet", "all", NULL};
static const struct ks_param query[] = {
    {"scope", KS_P_CHOICE, NULL,
     "This daemon's own figures, the whole store's, or both; by default all on SQLite, and node on "
     "PostgreSQL",
     .choices = scopes},
    {0}};

/* The guard has just asked the store about tokens, so a node's scrape need not ask it again. */
KS_HANDLER(get_metrics)
{
    const char *scope = ks_json_text(request->query, "scope");
    if (!scope)
        scope = ks_service_settings(request->service)->store ? "node" : "all";
    bool store_up = !request->store_away;
    if (store_up && !ks_text_is(scope, "node") &&
        ks_metrics_of_fleet(&reply->text, request->service, err)) {
        if (err->code != KS_E_UNAVAILABLE)
            return -1;
        store_up = false;
    }
    reply->content_type = KS_EXPOSITION_TYPE;
    if (!ks_text_is(scope, "node"))
        ks_expose_gauge(&reply->text, "fleet_up", "Whether the fleet's figures could be read",
                        store_up);
    if (ks_text_is(scope, "fleet"))
        return 0;
    ks_expose_gauge(&reply->text, "store_up", "Whether this daemon reaches its store", store_up);
    ks_traffic_expose(&reply->text, request->traffic);
    return ks_metrics_of_node(&reply->text, request->service, err);
}

static const struct ks_route routes[] = {
    {"GET", "/metrics", "getMetrics", "Figures for Prometheus, also while the database is away",
     KS_SCOPE_READ, get_metrics, .query = query, .outlasts_store = true,
     .media_type = "text/plain"},
    {0},
};

const struct ks_route_group ks_metrics_routes = {"Metrics", routes, NULL};
