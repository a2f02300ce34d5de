/* The service's own devices: their runners and their states. */
#include "core/text.h"
#include "daemon/monitor.h"
#include "daemon/offers.h"
#include "daemon/service_state.h"
#include "storage/claim.h"

#include <stdlib.h>

const struct ks_inventory *ks_service_hold_inventory(struct ks_service *service)
{
    pthread_mutex_lock(&service->inventory_lock);
    return &service->inventory;
}

void ks_service_release_inventory(struct ks_service *service)
{
    pthread_mutex_unlock(&service->inventory_lock);
}

void ks_service_wake_runners(struct ks_service *service)
{
    for (size_t i = 0; i < service->runner_count; i++)
        ks_runner_wake(service->runners[i]);
}

void ks_service_look_at_queue(void *context)
{
    struct ks_service *service = context;
    service->looks++;
    for (size_t i = 0; i < service->runner_count; i++)
        ks_runner_make_look(service->runners[i]);
    service->looks++;
}

void ks_service_look_at_jobs(void *context)
{
    ks_waiters_wake(&((struct ks_service *)context)->waiters);
}

/* The job may have been handed to another runner. */
static void job_left(void *context)
{
    ks_service_look_at_jobs(context);
    ks_service_look_at_queue(context);
}

/* Every job asks this first, and so waits here until all runners have been started. */
static struct ks_runner *runner_of(void *context, const struct ks_device *device)
{
    struct ks_service *service = context;
    struct ks_runner *found = NULL;
    pthread_mutex_lock(&service->lock);
    for (size_t i = 0; i < service->runner_count; i++)
        if (ks_runner_device(service->runners[i]) == device)
            found = service->runners[i];
    pthread_mutex_unlock(&service->lock);
    return found;
}

static void retire_device(void *context, const struct ks_device *lost, const char *why)
{
    struct ks_service *service = context;
    struct ks_device *device = (struct ks_device *)lost;
    struct ks_error reason, unsaid; /* it is out of service even so */
    ks_error_set(&reason, KS_E_LOST, "%s. Restart the daemon once the GPU is back", why);
    pthread_mutex_lock(&service->inventory_lock);
    device->available = false;
    service->inventory.losses++;
    (void)ks_text_set(&device->reason, reason.message, &unsaid);
    pthread_mutex_unlock(&service->inventory_lock);
    (void)ks_offers_review(service, &unsaid);
}

static int start_runners(struct ks_service *service, struct ks_error *err)
{
    const struct ks_list *devices = &service->inventory.devices;
    service->runners = calloc(devices->count + 1, sizeof(struct ks_runner *));
    if (!service->runners)
        return ks_fail_memory(err);
    for (size_t i = 0; i < devices->count; i++) {
        struct ks_runner_setup setup = {service->store,
                                        service->settings,
                                        devices,
                                        ks_list_at(devices, i),
                                        .job_left = job_left,
                                        .runner_of = runner_of,
                                        .device_lost = retire_device,
                                        .context = service,
                                        .spool = ks_presence_spool(service->presence)};
        if (!setup.device->available)
            continue;
        ks_monitor_recover(service->settings, setup.device);
        struct ks_runner **runner = &service->runners[service->runner_count];
        if (ks_queue_add_device(&setup.device_id, service->store, service->node.id, setup.device,
                                err) ||
            ks_runner_start(runner, &setup, err))
            return -1;
        service->runner_count++;
    }
    return 0;
}

int ks_service_start_runners(struct ks_service *service, struct ks_error *err)
{
    pthread_mutex_lock(&service->lock);
    int status = start_runners(service, err);
    pthread_mutex_unlock(&service->lock);
    return status;
}

/* A job that one runner hands to another between the questions changes `looks`. */
bool ks_service_is_idle(struct ks_service *service)
{
    struct ks_spool *spool = ks_presence_spool(service->presence);
    unsigned looks = service->looks;
    bool idle = true;
    for (size_t i = 0; i < service->runner_count && idle; i++)
        idle = ks_runner_is_idle(service->runners[i]);
    return idle && !(spool && ks_spool_count(spool)) && looks == service->looks;
}

static struct ks_live *live_of(struct ks_service *service, const struct ks_device *device)
{
    struct ks_runner *runner = runner_of(service, device);
    return runner ? ks_runner_live(runner) : NULL;
}

/* The looks run side by side, and nothing is held while they are awaited. */
json_t *ks_service_device_states(struct ks_service *service)
{
    const struct ks_list *devices = &service->inventory.devices;
    for (size_t i = 0; i < devices->count; i++) {
        const struct ks_device *device = ks_list_at(devices, i);
        struct ks_live *live = live_of(service, device);
        pthread_mutex_lock(&service->inventory_lock);
        if (device->available)
            ks_live_ask(live);
        pthread_mutex_unlock(&service->inventory_lock);
    }
    for (size_t i = 0; i < devices->count; i++)
        ks_live_await(live_of(service, ks_list_at(devices, i)));
    return ks_service_known_states(service);
}

json_t *ks_service_known_states(struct ks_service *service)
{
    const struct ks_list *devices = &service->inventory.devices;
    json_auto_t *states = json_array();
    for (size_t i = 0; i < devices->count; i++) {
        const struct ks_device *device = ks_list_at(devices, i);
        struct ks_live *live = live_of(service, device);
        pthread_mutex_lock(&service->inventory_lock);
        json_t *state = ks_live_describe(live, device);
        pthread_mutex_unlock(&service->inventory_lock);
        if (json_array_append_new(states, state))
            return NULL;
    }
    return json_incref(states);
}
