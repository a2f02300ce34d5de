#include "storage/run_outline.h"

#include "core/jobspec.h"
#include "storage/db.h"

#include <stdio.h>

struct lookup {
    struct ks_run_outline *out;
    const struct ks_run_head *head;
};

static int find_arms(struct ks_ints *out, struct ks_db *db, const struct ks_run_head *head,
                     struct ks_error *err)
{
    if (head->job != KS_NULL && head->point != KS_NULL)
        return ks_db_each(db,
                          "SELECT id FROM runs WHERE job = ?1 AND point = ?2 AND (?3 IS NULL OR "
                          "pairing = ?3) ORDER BY arm",
                          KS_ARGS(ks_int(head->job), ks_int(head->point), ks_text(head->pairing)),
                          ks_db_push_int, out, err);
    if (!head->pairing)
        return ks_ints_push(out, head->id, err);
    /* A run file may give any number of runs one pairing. */
    return ks_db_each(
        db,
        "SELECT id FROM (SELECT id, arm FROM runs WHERE pairing = ?1"
        " AND coalesce(host, '') = coalesce(?4, '')"
        " ORDER BY ABS(id - ?2), id LIMIT ?3) AS nearest ORDER BY arm, id",
        KS_ARGS(ks_text(head->pairing), ks_int(head->id), ks_int(KS_MAX_ARMS), ks_text(head->host)),
        ks_db_push_int, out, err);
}

static int outline(struct ks_db *db, void *context, struct ks_error *err)
{
    const struct lookup *lookup = context;
    for (int part = 0; part < KS_PARTS; part++) {
        char sql[96];
        snprintf(sql, sizeof sql, "SELECT COUNT(*) FROM %s WHERE run = ?1",
                 ks_run_parts[part].name);
        if (ks_db_int(&lookup->out->rows[part], db, sql, KS_ARGS(ks_int(lookup->head->id)), err))
            return -1;
    }
    return find_arms(&lookup->out->arms, db, lookup->head, err);
}

int ks_runs_outline(struct ks_run_outline *out, struct ks_store *store,
                    const struct ks_run_head *head, struct ks_error *err)
{
    return ks_store_read(store, outline, &(struct lookup){out, head}, err);
}
