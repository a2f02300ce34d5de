/* Work that a daemon does by itself, each kind on a thread of its own. Every daemon on a store has
 * the same duties, and the store sees to it that a thing is done once. */
#ifndef KS_DUTIES_H
#define KS_DUTIES_H
#include "daemon/service.h"
#include "storage/news.h"

/* Among a duty's topics: one that wakes it only where the store is SQLite. */
#define KS_LOCAL_NEWS(topic) (1U << (KS_TOPICS + (topic)))

struct ks_duty {
    const char *name; /* as in "cannot NAME" */
    unsigned topics;  /* 1 << enum ks_topic, for the news that wakes it */
    /* Runs at the start, when woken, and after *sleep_ns, which starts as INT64_MAX: not until
     * woken. After a failure it runs again soon. It must return promptly once `stop_fd` can be
     * read, and must not read it. */
    int (*run)(int64_t *sleep_ns, struct ks_service *service, int stop_fd, struct ks_error *err);
};

struct ks_duties;
int ks_duties_start(struct ks_duties **out, struct ks_service *service, struct ks_error *err);
void ks_duties_wake(struct ks_duties *duties, enum ks_topic topic);
void ks_duties_stop(struct ks_duties *duties); /* waits for them; both accept NULL */
void ks_duties_free(struct ks_duties *duties);
#endif
