#include "storage/store.h"

#include "storage/rows.h"
#include "storage/schema.h"

#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

enum { MAX_READERS = 8 };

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
    char path[PATH_MAX];
    pthread_mutex_t lock;
    pthread_cond_t written, reader_free;
    struct ks_db *writer, *idle_readers[MAX_READERS];
    size_t idle_count, reading;
    struct write *waiting, **waiting_end;
    bool writing;
};

int ks_store_open(struct ks_store **out, const char *folder, struct ks_error *err)
{
    struct ks_store *store = *out = calloc(1, sizeof *store);
    if (!store)
        return ks_fail_memory(err);
    /* A leading "./" keeps SQLite from reading a folder called "file:..." as a URI. */
    snprintf(store->path, sizeof store->path, "%s%s/kernscope.db", *folder == '/' ? "" : "./",
             folder);
    pthread_mutex_init(&store->lock, NULL);
    pthread_cond_init(&store->written, NULL);
    pthread_cond_init(&store->reader_free, NULL);
    store->waiting_end = &store->waiting;
    if (!ks_db_open(&store->writer, store->path, true, err) &&
        !ks_migrate(store->writer, ks_migrations, err))
        return 0;
    ks_error_set(err, err->code, "%s: %s", store->path, err->message);
    ks_store_close(store);
    *out = NULL;
    return -1;
}

void ks_store_close(struct ks_store *store)
{
    if (!store)
        return;
    while (store->idle_count)
        ks_db_close(store->idle_readers[--store->idle_count]);
    ks_db_close(store->writer);
    pthread_cond_destroy(&store->reader_free);
    pthread_cond_destroy(&store->written);
    pthread_mutex_destroy(&store->lock);
    free(store);
}

int ks_store_read(struct ks_store *store, ks_store_work *work, void *context, struct ks_error *err)
{
    pthread_mutex_lock(&store->lock);
    while (store->reading == MAX_READERS)
        pthread_cond_wait(&store->reader_free, &store->lock);
    store->reading++;
    struct ks_db *db = store->idle_count ? store->idle_readers[--store->idle_count] : NULL;
    pthread_mutex_unlock(&store->lock);

    int status = (!db && ks_db_open(&db, store->path, false, err)) || ks_db_begin(db, false, err)
                     ? -1
                     : ks_db_end(db, work(db, context, err), err);

    pthread_mutex_lock(&store->lock);
    if (db)
        store->idle_readers[store->idle_count++] = db;
    store->reading--;
    pthread_cond_signal(&store->reader_free);
    pthread_mutex_unlock(&store->lock);
    return status;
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

/* Whoever finds the writer free commits everything that is waiting, with one sync of the disk. */
int ks_store_write(struct ks_store *store, ks_store_work *work, void *context, struct ks_error *err)
{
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
        for (; batch; batch = batch->next)
            batch->done = true;
        store->writing = false;
        pthread_cond_broadcast(&store->written);
    }
    pthread_mutex_unlock(&store->lock);
    return mine.status;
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
