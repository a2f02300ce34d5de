/* The table of drivers, and the requests that reach them. */
#include "collectors/tools/driver.h"

#include "collectors/bench/backend.h"
#include "collectors/outbox.h"
#include "collectors/tools/tool.h"
#include "collectors/tools/visible.h"
#include "core/paths.h"
#include "core/text.h"

#include <stdlib.h>

const struct ks_driver *const ks_drivers[] = {&ks_pytorch_driver,    &ks_tensorrt_driver,
                                              &ks_openvino_driver,   &ks_onnxruntime_driver,
                                              &ks_ckprofiler_driver, NULL};

static const struct ks_driver *loaded;

const struct ks_driver *ks_driver_of(const char *workload)
{
    size_t i = 0;
    while (ks_drivers[i] && !ks_text_is(ks_drivers[i]->workload, workload))
        i++;
    return ks_drivers[i];
}

static const struct ks_driver *asked_driver(const json_t *request, struct ks_error *err)
{
    const struct ks_driver *driver = ks_driver_of(ks_json_text(request, "workload"));
    if (!driver)
        ks_error_set(err, KS_E_INVALID, "the worker has no driver for that workload");
    return driver;
}

static void close_drive(struct ks_drive *drive)
{
    json_decref(drive->state);
    ks_record_clear(&ks_device_schema, &drive->device);
}

/* Close it whatever the result. */
static int open_drive(struct ks_drive *drive, const json_t *request, struct ks_error *err)
{
    json_t *state = json_object_get(request, "state");
    *drive =
        (struct ks_drive){request,
                          json_object_get(request, "params"),
                          json_object_get(request, "settings"),
                          .file = ks_json_text(request, "file"),
                          .cache = ks_json_text(request, "cache"),
                          .state = json_is_object(state) ? json_deep_copy(state) : json_object(),
                          .round = ks_max(ks_json_int(request, "round"), 0),
                          .duration_s = ks_json_real(request, "duration_s"),
                          .run = ks_outbox_new()};
    struct ks_run_head *head = &drive->run->head;
    ks_record_init(&ks_device_schema, &drive->device);
    head->params = json_object();
    head->environment = json_object();
    if (!drive->state || !head->params || !head->environment)
        return ks_fail_memory(err);
    if (ks_record_from_json(&ks_device_schema, &drive->device, json_object_get(request, "device"),
                            err))
        return -1;
    drive->threads = ks_max(ks_json_int(drive->device.environment, "cpu_threads"), 1);
    return ks_path_make_folders(KS_TOOL_FOLDER, err);
}

/* All arms on the CPU get the cores of the built-in workloads. */
static int pin(const struct ks_drive *drive, struct ks_error *err)
{
    return drive->device.kind == KS_DEVICE_CPU ? ks_cpu_backend.open(&drive->device, NULL, err) : 0;
}

int ks_drivers_drive(json_t **reply, const json_t *request, struct ks_error *err)
{
    static const char *const names[] = {"prepare", "profile", "time", NULL};
    const struct ks_driver *driver = asked_driver(request, err);
    int step = driver ? ks_text_choose(names, ks_json_text(request, "step"), "step", err) : -1;
    if (step < 0)
        return -1;
    int (*const steps[])(struct ks_drive *, struct ks_error *) = {driver->prepare, driver->profile,
                                                                  driver->time};
    struct ks_drive drive;
    bool failed = open_drive(&drive, request, err) || (step > 0 && pin(&drive, err)) ||
                  (steps[step] && steps[step](&drive, err));
    if (!failed)
        *reply = json_pack("{sO}", "state", drive.state);
    close_drive(&drive);
    return failed ? -1 : 0;
}

static int show_only(const struct ks_device *device, struct ks_error *err)
{
    json_auto_t *variables = json_object();
    const char *name;
    json_t *value;
    if (ks_visible_variables(variables, device, err))
        return -1;
    json_object_foreach (variables, name, value)
        if (setenv(name, json_string_value(value), 1))
            return ks_fail_memory(err);
    return 0;
}

void ks_drivers_close(void)
{
    if (loaded && loaded->unload)
        loaded->unload();
    loaded = NULL;
}

int ks_drivers_load(json_t **reply, const json_t *request, struct ks_error *err)
{
    ks_drivers_close();
    const struct ks_driver *driver = asked_driver(request, err);
    if (!driver)
        return -1;
    if (!driver->load)
        return ks_fail(err, KS_E_INVALID, "%s does not stay loaded", driver->workload);
    struct ks_drive drive;
    bool failed = open_drive(&drive, request, err) || pin(&drive, err) ||
                  show_only(&drive.device, err) || driver->load(reply, &drive, err);
    close_drive(&drive);
    loaded = failed ? NULL : driver;
    return failed ? -1 : 0;
}

int ks_drivers_iterate(json_t **reply, const json_t *request, struct ks_error *err)
{
    if (!loaded)
        return ks_fail(err, KS_E_INVALID, "no model is loaded");
    struct ks_ints samples_ns = {0};
    int status = loaded->iterate(&samples_ns, ks_max(ks_json_int(request, "warmup"), 0),
                                 ks_max(ks_json_int(request, "iterations"), 0), err);
    if (!status)
        *reply = json_pack("{so}", "samples_ns", ks_ints_to_json(&samples_ns));
    ks_ints_free(&samples_ns);
    return status;
}

int ks_drivers_unload(json_t **reply, const json_t *request, struct ks_error *err)
{
    (void)request;
    (void)err;
    ks_drivers_close();
    *reply = json_object();
    return 0;
}
