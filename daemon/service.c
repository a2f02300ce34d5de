#include "daemon/service.h"

#include "core/text.h"
#include "daemon/admission.h"
#include "daemon/allocation.h"
#include "daemon/duties.h"
#include "daemon/folder.h"
#include "daemon/models.h"
#include "daemon/monitor.h"
#include "daemon/offers.h"
#include "daemon/presence.h"
#include "daemon/runner.h"
#include "daemon/waiters.h"
#include "storage/claim.h"
#include "storage/jobs.h"
#include "storage/nodes.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct ks_service {
    const struct ks_settings *settings;
    int lock_fd;
    struct ks_store *store;
    char host[256];
    struct ks_presence *presence;
    struct ks_member node;
    atomic_uint looks; /* changes whenever the runners are made to look at the queue */
    struct ks_inventory inventory;
    pthread_mutex_t inventory_lock; /* a lost GPU changes its "available" and "reason" */
    struct ks_runner **runners;
    atomic_size_t runner_count; /* the first runners work while the others start */
    pthread_mutex_t lock;       /* held while the runners start */
    struct ks_waiters waiters;
    struct ks_duties *duties;
};

static size_t list_held(void *context, struct ks_held *out, size_t room)
{
    struct ks_service *service = context;
    size_t count = 0;
    for (size_t i = 0; i < service->runner_count && count < room; i++)
        count += ks_runner_holds(&out[count], service->runners[i]);
    return count;
}

static void drop(void *context, const struct ks_held *lost)
{
    struct ks_service *service = context;
    for (size_t i = 0; i < service->runner_count; i++)
        ks_runner_drop(service->runners[i], lost);
}

static void look_at_queue(void *context)
{
    struct ks_service *service = context;
    service->looks++;
    for (size_t i = 0; i < service->runner_count; i++)
        ks_runner_make_look(service->runners[i]);
    service->looks++;
}

static void look_at_jobs(void *context)
{
    ks_waiters_wake(&((struct ks_service *)context)->waiters);
}

static int join(struct ks_service *service, struct ks_error *err)
{
    ks_host_name(service->host, service->settings);
    struct ks_presence_setup setup = {service->store, service->settings, service->host, list_held,
                                      drop,           look_at_queue,     look_at_jobs,  service};
    if (ks_presence_join(&service->presence, &setup, err))
        return -1;
    service->node = *ks_presence_node(service->presence);
    return 0;
}

int ks_service_open(struct ks_service **out, struct ks_settings *settings, struct ks_error *err)
{
    struct ks_service *service = *out = calloc(1, sizeof *service);
    if (!service)
        return ks_fail_memory(err);
    service->settings = settings;
    service->lock_fd = -1;
    pthread_mutex_init(&service->lock, NULL);
    pthread_mutex_init(&service->inventory_lock, NULL);
    ks_waiters_init(&service->waiters, settings->max_connections / 2);
    if (!ks_models_check_folders(settings, err) &&
        !ks_folder_lock(&service->lock_fd, settings, err) &&
        !ks_store_open(&service->store, settings->data, settings->store, err) &&
        !join(service, err) &&
        !ks_inventory_take(&service->inventory, settings, service->node.uuid, KS_REACH_TOOLS,
                           err) &&
        !ks_allocation_narrow(&service->inventory, settings, err))
        return 0;
    ks_service_free(service);
    *out = NULL;
    return -1;
}

void ks_service_wake_runners(struct ks_service *service)
{
    for (size_t i = 0; i < service->runner_count; i++)
        ks_runner_wake(service->runners[i]);
}

/* The job may have been handed to another runner. */
static void job_left(void *context)
{
    look_at_jobs(context);
    look_at_queue(context);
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

static void read_news(struct ks_news_item item, void *context)
{
    struct ks_service *service = context;
    /* News is a hint, so a heartbeat finds out whether a job that ended was cancelled. */
    for (size_t i = 0; item.topic == KS_NEWS_JOB && i < service->runner_count; i++)
        if (ks_runner_has_job(service->runners[i], item.id))
            ks_presence_nudge(service->presence);
    bool own = item.topic == KS_NEWS_NODE && (item.id == KS_NULL || item.id == service->node.id);
    if (own)
        ks_presence_nudge(service->presence);
    if ((item.topic == KS_NEWS_QUEUE && !ks_store_is_shared(service->store)) || own)
        ks_service_wake_runners(service);
    if (item.topic == KS_NEWS_JOB)
        ks_waiters_wake(&service->waiters);
    ks_duties_wake(service->duties, item.topic);
}

int ks_service_start(struct ks_service *service, struct ks_error *err)
{
    service->inventory.node = service->node.id;
    if (ks_offers_register(service, err))
        return -1;
    pthread_mutex_lock(&service->lock);
    int status = start_runners(service, err);
    pthread_mutex_unlock(&service->lock);
    if (status || ks_offers_review(service, err) || ks_duties_start(&service->duties, service, err))
        return -1;
    return ks_store_subscribe(service->store, read_news, service, err);
}

void ks_service_stop(struct ks_service *service)
{
    if (service->store)
        ks_store_hurry(service->store);
    ks_waiters_stop(&service->waiters);
    ks_duties_stop(service->duties);
    for (size_t i = 0; i < service->runner_count; i++)
        ks_runner_stop(service->runners[i]);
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

int ks_service_check(struct ks_service *service, struct ks_error *err)
{
    return ks_presence_check(service->presence, err);
}

void ks_service_free(struct ks_service *service)
{
    if (!service)
        return;
    ks_service_stop(service);
    if (service->store)
        ks_store_unsubscribe(service->store);
    ks_duties_free(service->duties);
    for (size_t i = 0; i < service->runner_count; i++)
        ks_runner_join(service->runners[i]);
    ks_presence_leave(service->presence);
    for (size_t i = 0; i < service->runner_count; i++)
        ks_runner_free(service->runners[i]);
    free(service->runners);
    ks_inventory_clear(&service->inventory);
    ks_store_close(service->store);
    if (service->lock_fd >= 0)
        close(service->lock_fd);
    ks_waiters_clear(&service->waiters);
    pthread_mutex_destroy(&service->lock);
    pthread_mutex_destroy(&service->inventory_lock);
    free(service);
}

struct ks_store *ks_service_store(struct ks_service *service)
{
    return service->store;
}

const struct ks_inventory *ks_service_hold_inventory(struct ks_service *service)
{
    pthread_mutex_lock(&service->inventory_lock);
    return &service->inventory;
}

void ks_service_release_inventory(struct ks_service *service)
{
    pthread_mutex_unlock(&service->inventory_lock);
}

const struct ks_settings *ks_service_settings(const struct ks_service *service)
{
    return service->settings;
}

size_t ks_service_spooled(struct ks_service *service)
{
    struct ks_spool *spool = service->presence ? ks_presence_spool(service->presence) : NULL;
    return spool ? ks_spool_count(spool) : 0;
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

int ks_service_submit(int64_t *id, bool *replayed, struct ks_service *service, json_t *request,
                      const struct ks_caller *caller, const char *key, struct ks_error *err)
{
    struct ks_admission job;
    struct ks_submission submission;
    bool failed = ks_admit(&job, service, request, caller, err);
    if (!failed) {
        submission = ks_admission_submission(&job, service->settings, caller);
        submission.idempotency_key = key;
        failed = ks_jobs_submit(service->store, &submission, err);
    }
    ks_admission_clear(&job);
    if (failed)
        return -1;
    *id = submission.id;
    *replayed = submission.replayed;
    ks_service_wake_runners(service);
    return 0;
}

static int read_job(int64_t *state, int64_t *owner, struct ks_service *service, int64_t id,
                    struct ks_error *err)
{
    struct ks_job job;
    ks_record_init(&ks_job_schema, &job);
    int status = ks_jobs_get(&job, NULL, service->store, id, err);
    *state = job.state;
    *owner = job.owner;
    ks_record_clear(&ks_job_schema, &job);
    return status;
}

int ks_service_cancel(struct ks_service *service, int64_t id, const struct ks_caller *caller,
                      struct ks_error *err)
{
    int64_t state, owner;
    if (read_job(&state, &owner, service, id, err))
        return -1;
    if (owner != caller->token && !ks_caller_may(caller, KS_SCOPE_ADMIN))
        return ks_fail(err, KS_E_FORBIDDEN,
                       "job %lld was not sent with this token; cancelling it needs the admin scope",
                       (long long)id);
    if (ks_jobs_cancel(service->store, id, err))
        return -1;
    for (size_t i = 0; i < service->runner_count; i++)
        ks_runner_abandon(service->runners[i], id);
    ks_waiters_wake(&service->waiters);
    return 0;
}

struct awaited {
    struct ks_service *service;
    int64_t id;
};

static int has_ended(void *context, struct ks_error *err)
{
    const struct awaited *job = context;
    int64_t state, owner;
    return read_job(&state, &owner, job->service, job->id, err) ? -1 : ks_job_has_ended(state);
}

int ks_service_wait(struct ks_service *service, int64_t id, int64_t limit_ns,
                    bool (*gone)(void *context), void *context, struct ks_error *err)
{
    struct awaited job = {service, id};
    return ks_waiters_wait(&service->waiters,
                           (struct ks_wait){limit_ns, has_ended, &job, gone, context}, err);
}
