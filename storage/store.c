#include "storage/store.h"

#include "core/text.h"
#include "storage/pool.h"
#include "storage/postgres_address.h"
#include "storage/rows.h"
#include "storage/schema.h"

#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

/* Lives on the stack of the thread that waits for it. */
struct write {
    ks_store_work *work;
    void *context;
    struct ks_error *err;
    int status;
    bool done;
    struct write *next;
};

struct ks_store {
    char path[PATH_MAX], *url;
    pthread_mutex_t lock;
    pthread_cond_t written;
    struct ks_link link;
    struct ks_pool *pool;
    struct ks_db *writer; /* SQLite's */
    struct write *waiting, **waiting_end;
    bool writing;
    struct ks_news *news;
};

static int open_file(struct ks_store *store, const char *folder, struct ks_error *err)
{
    /* A leading "./" keeps SQLite from reading a folder called "file:..." as a URI. */
    snprintf(store->path, sizeof store->path, "%s%s/kernscope.db", *folder == '/' ? "" : "./",
             folder);
    if (ks_db_open(&store->writer, store->path, true, err) ||
        ks_migrate(store->writer, ks_migrations, err))
        return ks_fail(err, err->code, "%s: %s", store->path, err->message);
    return ks_pool_open(&store->pool, NULL, store->path, NULL, err);
}

static int open_shared(struct ks_store *store, const char *url, struct ks_error *err)
{
    struct ks_db *db;
    if (ks_address_check(url, err) || ks_text_set(&store->url, url, err))
        return -1;
    store->link.url = store->url;
    if (ks_db_connect(&db, &store->link, false, err) || ks_migrate(db, ks_migrations, err)) {
        ks_db_close(db);
        return -1;
    }
    while (ks_migrations[store->link.format])
        store->link.format++;
    return ks_pool_open(&store->pool, &store->link, NULL, db, err);
}

int ks_store_open(struct ks_store **out, const char *folder, const char *url, struct ks_error *err)
{
    struct ks_store *store = *out = calloc(1, sizeof *store);
    if (!store)
        return ks_fail_memory(err);
    pthread_mutex_init(&store->lock, NULL);
    pthread_cond_init(&store->written, NULL);
    store->waiting_end = &store->waiting;
    if (url ? !open_shared(store, url, err) : !open_file(store, folder, err))
        return 0;
    ks_store_close(store);
    *out = NULL;
    return -1;
}

void ks_store_close(struct ks_store *store)
{
    if (!store)
        return;
    ks_store_unsubscribe(store);
    ks_pool_close(store->pool);
    ks_db_close(store->writer);
    pthread_cond_destroy(&store->written);
    pthread_mutex_destroy(&store->lock);
    free(store->url);
    free(store);
}

bool ks_store_is_shared(const struct ks_store *store)
{
    return store->url;
}

int ks_store_subscribe(struct ks_store *store, ks_news_reader *read, void *context,
                       struct ks_error *err)
{
    pthread_mutex_lock(&store->lock);
    int status = ks_news_start(&store->news, store->url ? &store->link : NULL, read, context, err);
    pthread_mutex_unlock(&store->lock);
    return status;
}

void ks_store_unsubscribe(struct ks_store *store)
{
    pthread_mutex_lock(&store->lock);
    struct ks_news *news = store->news;
    store->news = NULL;
    pthread_mutex_unlock(&store->lock);
    ks_news_stop(news);
}

void ks_store_hurry(struct ks_store *store)
{
    store->link.stopping = true;
}

int ks_store_read(struct ks_store *store, ks_store_work *work, void *context, struct ks_error *err)
{
    return ks_pool_run(store->pool, KS_LANE_READ, work, context, err);
}

static int read_clock(struct ks_db *db, void *now, struct ks_error *err)
{
    return ks_db_int(now, db, "SELECT " KS_NOW, KS_NO_ARGS, err);
}

int ks_store_now(int64_t *wall_ns, struct ks_store *store, struct ks_error *err)
{
    return ks_store_read(store, read_clock, wall_ns, err);
}

/* A failed write is undone alone. Returns -1 only if the whole transaction is lost. */
static int run_one(struct ks_db *db, struct write *write, struct ks_error *err)
{
    if (ks_db_run(db, "SAVEPOINT one", KS_NO_ARGS, err))
        return -1;
    write->status = write->work(db, write->context, write->err);
    if (write->status && !ks_db_in_transaction(db)) {
        *err = *write->err;
        return -1;
    }
    if (write->status && ks_db_run(db, "ROLLBACK TO one", KS_NO_ARGS, err))
        return -1;
    return ks_db_run(db, "RELEASE one", KS_NO_ARGS, err);
}

static void run_batch(struct ks_db *db, struct write *batch)
{
    struct ks_error err;
    int status = ks_db_begin(db, true, &err);
    for (struct write *write = batch; write && !status; write = write->next)
        status = run_one(db, write, &err);
    if (!ks_db_end(db, status, &err))
        return;
    for (struct write *write = batch; write; write = write->next) {
        write->status = -1;
        *write->err = err;
    }
}

/* Whoever finds SQLite's writer free commits everything that is waiting, with one sync of the disk.
 * PostgreSQL groups commits by itself. */
int ks_store_write(struct ks_store *store, ks_store_work *work, void *context, struct ks_error *err)
{
    if (store->url)
        return ks_pool_run(store->pool, KS_LANE_WRITE, work, context, err);
    struct write mine = {work, context, err, .status = -1};
    pthread_mutex_lock(&store->lock);
    *store->waiting_end = &mine;
    store->waiting_end = &mine.next;
    while (store->writing && !mine.done)
        pthread_cond_wait(&store->written, &store->lock);
    if (!mine.done) {
        struct write *batch = store->waiting;
        store->waiting = NULL;
        store->waiting_end = &store->waiting;
        store->writing = true;
        pthread_mutex_unlock(&store->lock);
        run_batch(store->writer, batch);
        pthread_mutex_lock(&store->lock);
        if (store->news && store->writer->unsent.count)
            ks_news_post(store->news, &store->writer->unsent);
        for (; batch; batch = batch->next)
            batch->done = true;
        store->writing = false;
        pthread_cond_broadcast(&store->written);
    }
    pthread_mutex_unlock(&store->lock);
    return mine.status;
}

int ks_store_write_heartbeat(struct ks_store *store, ks_store_work *work, void *context,
                             struct ks_error *err)
{
    return store->url ? ks_pool_run(store->pool, KS_LANE_HEARTBEAT, work, context, err)
                      : ks_store_write(store, work, context, err);
}

struct selection {
    struct ks_list *out;
    const char *from;
    const struct ks_args *args;
};

static int select_rows(struct ks_db *db, void *context, struct ks_error *err)
{
    const struct selection *selection = context;
    return ks_rows_select(selection->out, db, selection->from, *selection->args, err);
}

int ks_store_select(struct ks_list *out, struct ks_store *store, const char *from,
                    const struct ks_args *args, struct ks_error *err)
{
    return ks_store_read(store, select_rows, &(struct selection){out, from, args}, err);
}
