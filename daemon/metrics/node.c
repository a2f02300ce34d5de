#include "daemon/metrics/exposition.h"
#include "daemon/metrics/metrics.h"

#include "core/text.h"

/* A job's monitor reports several times a second, so an older reading is of something else. */
static const int64_t fresh_ns = 10 * KS_S;

static const struct {
    const char *name, *member, *help;
    double scale;
} readings[] = {
    {"device_sm_clock_hertz", "sm_mhz", "The multiprocessors' clock, while a job runs", 1e6},
    {"device_power_watts", "power_w", "The board's power draw, while a job runs", 1},
    {"device_temperature_celsius", "temperature_c", "The GPU's temperature, while a job runs", 1},
};

static void add_devices(struct ks_buf *out, const json_t *devices)
{
    size_t i;
    json_t *device;
    ks_expose_family(out, "device_state", "gauge",
                     "1 for the state that each of this daemon's devices is in: idle, waiting, "
                     "running, lost or unavailable");
    json_array_foreach (devices, i, device)
        ks_expose(out, 1, "device_state{device=\"%s\",state=\"%s\"}", ks_json_text(device, "name"),
                  ks_json_text(device, "state"));
    for (size_t r = 0; r < KS_COUNT(readings); r++) {
        ks_expose_family(out, readings[r].name, "gauge", readings[r].help);
        json_array_foreach (devices, i, device) {
            double value = ks_json_real(json_object_get(device, "reading"), readings[r].member);
            if (ks_text_is(ks_json_text(device, "state"), "running") &&
                ks_json_int(device, "age_ns") < fresh_ns)
                ks_expose(out, value * readings[r].scale, "%s{device=\"%s\"}", readings[r].name,
                          ks_json_text(device, "name"));
        }
    }
}

int ks_metrics_of_node(struct ks_buf *out, struct ks_service *service, struct ks_error *err)
{
    json_auto_t *devices = ks_service_known_states(service);
    if (!devices)
        return ks_fail_memory(err);
    ks_expose_family(out, "build_info", "gauge", "1, with the daemon's version");
    ks_expose(out, 1, "build_info{version=\"" KS_VERSION "\"}");
    ks_expose_gauge(out, "spool_files", "Results that wait on this node's disk for the database",
                    (double)ks_service_spooled(service));
    add_devices(out, devices);
    return 0;
}
