/* What a database's driver supplies. Private to db.c, the drivers, and what pools connections. */
#ifndef KS_STORAGE_DRIVER_H
#define KS_STORAGE_DRIVER_H
#include "storage/db.h"

struct ks_driver {
    bool shared;
    const char *begin_read, *begin_write;
    int (*each)(struct ks_db *db, const char *sql, struct ks_args args, ks_row_visitor *visit,
                void *context, struct ks_error *err);
    int (*script)(struct ks_db *db, const char *sql, struct ks_error *err);
    bool (*in_transaction)(struct ks_db *db);
    void (*close)(struct ks_db *db);
};

/* A driver's connection starts with this. */
struct ks_db {
    const struct ks_driver *driver;
    bool lost;     /* it can only be closed */
    bool collided; /* the transaction gave way to another, and may succeed if it is run again */
    struct ks_news_batch unsent; /* where the database cannot notify */
};

#define KS_NULL_CELL ((struct ks_value){KS_V_NULL, KS_NULL, NAN, .text = NULL})

/* PostgreSQL only. The first gives the socket to poll; the second reads what has come. */
int ks_db_listen(int *fd, struct ks_db *db, struct ks_error *err);
int ks_db_read_news(struct ks_news_batch *out, struct ks_db *db, struct ks_error *err);
#endif
