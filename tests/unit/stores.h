/* An empty store for a test: a file, or a new database on the server that KS_TEST_SERVER names. */
#ifndef KS_TEST_STORES_H
#define KS_TEST_STORES_H
#include "storage/driver.h"
#include "storage/store.h"
#include "tests/unit/support.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

struct test_store {
    char folder[32], url[256]; /* the latter is empty for SQLite */
};

static inline int open_test_store(struct ks_store **out, struct test_store *place)
{
    static int databases;
    struct ks_link server = {.url = getenv("KS_TEST_SERVER")};
    *place = (struct test_store){.folder = "/tmp/kernscope-test-XXXXXX"};
    if (!server.url)
        return !mkdtemp(place->folder) || ks_store_open(out, place->folder, NULL, &err);
    char sql[64];
    struct ks_db *db;
    snprintf(sql, sizeof sql, "CREATE DATABASE unit%d_%d", getpid(), ++databases);
    snprintf(place->url, sizeof place->url, "%s?dbname=%s", server.url, strrchr(sql, ' ') + 1);
    bool failed = ks_db_connect(&db, &server, false, &err) || ks_db_script(db, sql, &err);
    ks_db_close(db);
    return failed || ks_store_open(out, NULL, place->url, &err);
}

static inline int remove_test_store(struct ks_store *store, const struct test_store *place)
{
    char path[64];
    ks_store_close(store);
    snprintf(path, sizeof path, "%s/kernscope.db", place->folder);
    return !*place->url && (unlink(path) || rmdir(place->folder));
}
#endif
