#include "api/traffic.h"

#include "daemon/metrics/exposition.h"

#include <pthread.h>
#include <stdlib.h>

/* Steps of about five, with one at the 200 ms in which a fleet's queries are meant to answer. */
static const double bounds_s[] = {0.002, 0.01, 0.05, 0.2, 1, 5, 30};
static const unsigned classes[] = {2, 4, 5}; /* nothing redirects */

struct tally {
    const struct ks_route *route;
    int64_t count, by_class[KS_COUNT(classes)], within[KS_COUNT(bounds_s)];
    double total_s;
};

struct ks_traffic {
    pthread_mutex_t lock;
    size_t count;
    struct tally tallies[]; /* the last is of no route */
};

int ks_traffic_new(struct ks_traffic **out, struct ks_error *err)
{
    size_t count = 1;
    for (size_t i = 0; ks_route_groups[i]; i++)
        for (const struct ks_route *route = ks_route_groups[i]->routes; route->method; route++)
            count++;
    struct ks_traffic *traffic = *out = calloc(1, sizeof *traffic + count * sizeof(struct tally));
    if (!traffic)
        return ks_fail_memory(err);
    pthread_mutex_init(&traffic->lock, NULL);
    for (size_t i = 0; ks_route_groups[i]; i++)
        for (const struct ks_route *route = ks_route_groups[i]->routes; route->method; route++)
            traffic->tallies[traffic->count++].route = route;
    traffic->count++;
    return 0;
}

void ks_traffic_free(struct ks_traffic *traffic)
{
    if (traffic)
        pthread_mutex_destroy(&traffic->lock);
    free(traffic);
}

void ks_traffic_count(struct ks_traffic *traffic, const struct ks_route *route, unsigned status,
                      int64_t duration_ns)
{
    double duration_s = (double)duration_ns / (double)KS_S;
    struct tally *tally = traffic->tallies;
    while (tally->route && tally->route != route)
        tally++;
    pthread_mutex_lock(&traffic->lock);
    tally->count++;
    tally->total_s += duration_s;
    for (size_t i = 0; i < KS_COUNT(classes); i++)
        tally->by_class[i] += status / 100 == classes[i];
    for (size_t i = 0; i < KS_COUNT(bounds_s); i++)
        tally->within[i] += duration_s <= bounds_s[i];
    pthread_mutex_unlock(&traffic->lock);
}

static const char *name_of(const struct tally *tally)
{
    return tally->route ? tally->route->name : "none";
}

#define DURATION "http_request_duration_seconds"

static void expose_durations(struct ks_buf *out, const struct tally *tally)
{
    const char *name = name_of(tally);
    for (size_t i = 0; i < KS_COUNT(bounds_s); i++)
        ks_expose(out, (double)tally->within[i], DURATION "_bucket{route=\"%s\",le=\"%g\"}", name,
                  bounds_s[i]);
    ks_expose(out, (double)tally->count, DURATION "_bucket{route=\"%s\",le=\"+Inf\"}", name);
    ks_expose(out, tally->total_s, DURATION "_sum{route=\"%s\"}", name);
    ks_expose(out, (double)tally->count, DURATION "_count{route=\"%s\"}", name);
}

/* A route in use has every class, so that its first error shows as an increase. */
void ks_traffic_expose(struct ks_buf *out, struct ks_traffic *traffic)
{
    const struct tally *end = traffic->tallies + traffic->count;
    pthread_mutex_lock(&traffic->lock);
    ks_expose_family(out, "http_requests_total", "counter",
                     "Requests that were answered, by OpenAPI's operationId and class of status");
    for (const struct tally *tally = traffic->tallies; tally < end; tally++)
        for (size_t i = 0; tally->count && i < KS_COUNT(classes); i++)
            ks_expose(out, (double)tally->by_class[i],
                      "http_requests_total{route=\"%s\",status=\"%uxx\"}", name_of(tally),
                      classes[i]);
    ks_expose_family(out, DURATION, "histogram",
                     "From a request's headers to its reply, with any upload or wait");
    for (const struct tally *tally = traffic->tallies; tally < end; tally++)
        if (tally->count)
            expose_durations(out, tally);
    pthread_mutex_unlock(&traffic->lock);
}
