/* The devices, and what can run on them. */
#include "api/routes/handler.h"
#include "core/node.h"
#include "core/target.h"
#include "daemon/device_queries.h"

#define TEXT_FILTER(name, help) \
    { \
        name, KS_P_TEXT, NULL, help, .min = 1, .max = KS_MAX_TARGET_BYTES \
    }
#define FILTERS \
    TEXT_FILTER("target", "Only devices that match, as a job's; this is how to give node labels"), \
        TEXT_FILTER("host", "Short for the target host=..."), \
        TEXT_FILTER("model", "Short for the target model=..."), \
    { \
        "node_state", KS_P_CHOICE, NULL, "Only those of nodes in this state", \
            .choices = ks_node_state_names \
    }

static const struct ks_param filter_query[] = {FILTERS, KS_PAGE_PARAMS, {0}};
static const struct ks_param devices_query[] = {
    FILTERS,
    {"distinct", KS_P_BOOL, .help = "One device for all with the same name, model and workloads"},
    KS_PAGE_PARAMS,
    {0}};

KS_HANDLER(get_devices)
{
    return ks_query_devices(&reply->json, request->service, request->query, ks_page_of(request),
                            err);
}

KS_HANDLER(get_states)
{
    return ks_query_device_states(&reply->json, request->service, request->query,
                                  ks_page_of(request), err);
}

KS_HANDLER(get_workloads)
{
    return ks_query_workloads(&reply->json, request->service, request->query, ks_page_of(request),
                              err);
}

static const struct ks_route routes[] = {
    {"GET", KS_API "/devices", "listDevices", "The devices, and under components what they need",
     KS_SCOPE_READ, get_devices, "Device", devices_query, .paged = true},
    {"GET", KS_API "/devices/state", "listDeviceStates", "What each device is doing now",
     KS_SCOPE_READ, get_states, "DeviceState", filter_query, .paged = true},
    {"GET", KS_API "/workloads", "listWorkloads", "What can run, and why the rest cannot",
     KS_SCOPE_READ, get_workloads, "Workload", filter_query, .paged = true},
    {0},
};

static const struct ks_shape shapes[] = {
    {"DeviceState",
     {{"name", "string", "As in /devices"},
      {"state", "string", "idle, running, waiting (its job cannot start), unavailable or lost"},
      {"reason", "string?", "Why it is waiting, unavailable or lost"},
      {"job", "integer?", "The job that holds it"},
      {"reading", "Sample?", "The latest of an NVIDIA GPU"},
      {"age_ns", "integer?", "How old that is, by the daemon's clock"},
      {"power_limit_w", "integer?", "The board's"},
      {"shared", "boolean?", "Whether someone else was using the GPU, when that was last checked"},
      {"others", "string?", "Who"},
      {"problem", "string?", "Why an NVIDIA GPU could not be read"},
      {"uuid", "string", "As in /devices"},
      {"host", "string", "As in /devices"},
      {"node", "integer", "As in /devices"},
      {"node_state", "string", "As in /devices"},
      {"live", "boolean",
       "It is this daemon's. Of another's, only the job that claimed it is known"}}},
    {"DevicePlace",
     {{"node", "integer", "Id of the node that it belongs to"},
      {"node_state", "string", "up, draining, drained, silent or left; only up takes jobs"},
      {"node_labels", "object", "That node's"},
      {"count", "integer", "How many devices it stands for; 1 unless distinct is given"}}},
    {0},
};

const struct ks_route_group ks_devices_routes = {"Devices", routes, shapes};
