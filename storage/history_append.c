/* Puts runs at the ends of their strands. */
#include "storage/history_parts.h"
#include "storage/rows.h"

#include <stdlib.h>

/* Statements of only a few lengths are made, so that they stay prepared. */
enum { MOST_ROWS = 27, FEWER_ROWS = 3, CHUNK_COLUMNS = 5, RUN_COLUMNS = 3 };

struct chunk {
    int64_t strand, position;
    size_t count;
    bool changed;
    struct ks_history_run runs[KS_CHUNK_RUNS];
};

struct appending {
    struct ks_set strands; /* ids, by set-up and place */
    struct ks_set chunks;  /* each strand's last, by its id */
    struct ks_set entered; /* the runs that the index has */
};

static int insert_rows(struct ks_db *db, const char *start, const char *end, size_t columns,
                       const struct ks_value *values, size_t rows, struct ks_error *err)
{
    int status = 0;
    for (size_t taken = MOST_ROWS; !status && rows; rows -= taken, values += taken * columns) {
        struct ks_buf sql = KS_BUF(KS_MAX_SQL_BYTES);
        while (taken > rows)
            taken /= FEWER_ROWS;
        ks_buf_puts(&sql, start);
        for (size_t i = 0; i < taken * columns; i++)
            ks_buf_printf(&sql, "%s?%zu", !i ? " VALUES (" : i % columns ? ", " : "), (", i + 1);
        ks_buf_printf(&sql, ")%s", end);
        status = -(ks_buf_check(&sql, "a statement", err) ||
                   ks_db_run(db, sql.data, (struct ks_args){values, taken * columns}, err));
        ks_buf_free(&sql);
    }
    return status;
}

/* Up to MOST_ROWS of them. */
static int write_chunks(struct ks_db *db, struct chunk *const *chunks, size_t count,
                        struct ks_error *err)
{
    struct ks_buf data[MOST_ROWS];
    struct ks_value values[MOST_ROWS * CHUNK_COLUMNS] = {0};
    bool failed = false;
    for (size_t i = 0; i < count; i++) {
        const struct chunk *chunk = chunks[i];
        int64_t first = INT64_MAX, last = INT64_MIN;
        for (size_t n = 0; n < chunk->count; n++) {
            first = ks_min(first, chunk->runs[n].at);
            last = ks_max(last, chunk->runs[n].at);
        }
        data[i] = KS_BUF(KS_MAX_CHUNK_BYTES);
        ks_chunk_pack(&data[i], chunk->runs, chunk->count);
        failed = failed || ks_buf_check(&data[i], "a run's history", err);
        const struct ks_value row[CHUNK_COLUMNS] = {
            ks_int(chunk->strand), ks_int(chunk->position), ks_int(first), ks_int(last),
            ks_blob((struct ks_bytes){(unsigned char *)data[i].data, data[i].size})};
        memcpy(&values[i * CHUNK_COLUMNS], row, sizeof row);
    }
    failed =
        failed ||
        insert_rows(db, "INSERT INTO history_chunks (strand, position, first_at, last_at, data)",
                    " ON CONFLICT (strand, position) DO UPDATE SET first_at = excluded.first_at,"
                    " last_at = excluded.last_at, data = excluded.data",
                    CHUNK_COLUMNS, values, count, err);
    while (count)
        ks_buf_free(&data[--count]);
    return -failed;
}

static int write_changed(struct ks_db *db, const struct ks_set *chunks, struct ks_error *err)
{
    struct chunk *changed[MOST_ROWS];
    for (size_t i = 0, count = 0; i < chunks->count; i++) {
        changed[count] = ks_set_at(chunks, i);
        count += changed[count]->changed;
        if (count < MOST_ROWS && i + 1 < chunks->count)
            continue;
        if (write_chunks(db, changed, count, err))
            return -1;
        count = 0;
    }
    return 0;
}

static int take_chunk(const struct ks_value *row, void *context, struct ks_error *err)
{
    struct chunk *chunk = context;
    chunk->strand = row[0].integer;
    chunk->position = row[1].integer;
    return ks_chunk_unpack(chunk->runs, &chunk->count, row[2].bytes, err);
}

static int take_last_chunk(const struct ks_value *row, void *chunks, struct ks_error *err)
{
    struct chunk *chunk = ks_set_get(chunks, &row[0].integer, sizeof(int64_t), err);
    return chunk ? take_chunk(row, chunk, err) : -1;
}

static int take_strand(const struct ks_value *row, void *strands, struct ks_error *err)
{
    const int64_t key[] = {row[1].integer, row[2].integer};
    int64_t *id = ks_set_get(strands, key, sizeof key, err);
    if (id)
        *id = row[0].integer;
    return id ? 0 : -1;
}

static int take_entered(const struct ks_value *row, void *entered, struct ks_error *err)
{
    return ks_set_get(entered, &row[0].integer, sizeof(int64_t), err) ? 0 : -1;
}

static int strand_of(int64_t *out, struct ks_db *db, struct appending *all,
                     const struct ks_history_entry *entry, struct ks_error *err)
{
    const int64_t key[] = {entry->ids[KS_OBJECT_SETUP], entry->ids[KS_OBJECT_PLACE]};
    const json_t *place = entry->objects[KS_OBJECT_PLACE];
    int64_t *id = ks_set_get(&all->strands, key, sizeof key, err);
    if (!id ||
        (!*id &&
         ks_db_int(id, db,
                   "INSERT INTO history_strands (setup, place, device, uuid, host, model, name)"
                   " VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7) RETURNING id",
                   KS_ARGS(ks_int(key[0]), ks_int(key[1]), ks_int(entry->ids[KS_OBJECT_DEVICE]),
                           ks_text(ks_json_text(place, "device_uuid")),
                           ks_text(ks_json_text(place, "host")),
                           ks_text(ks_json_text(place, "device")),
                           ks_text(ks_json_text(place, "device_name"))),
                   err)))
        return -1;
    *out = *id;
    return 0;
}

#define FIND_STRANDS(AMONG) \
    "SELECT id, setup, place FROM history_strands WHERE setup" AMONG("?1") " AND place" AMONG("?" \
                                                                                              "2")

static int read_ends(struct appending *all, struct ks_db *db, struct ks_history_entry **entries,
                     size_t count, struct ks_error *err)
{
    enum { SETUPS, PLACES, RUNS, STRANDS, LISTS };
    struct ks_buf ids[LISTS] = {KS_IDS, KS_IDS, KS_IDS, KS_IDS};
    for (size_t i = 0; i < count; i++) {
        ks_ids_add(&ids[SETUPS], entries[i]->ids[KS_OBJECT_SETUP]);
        ks_ids_add(&ids[PLACES], entries[i]->ids[KS_OBJECT_PLACE]);
        ks_ids_add(&ids[RUNS], entries[i]->figures.run);
    }
    bool failed = false;
    for (int list = 0; list < STRANDS; list++)
        failed = failed || ks_buf_check(&ids[list], "a list of ids", err);
    failed = failed ||
             ks_db_each(db,
                        ks_db_is_shared(db) ? FIND_STRANDS(KS_AMONG_SHARED)
                                            : FIND_STRANDS(KS_AMONG_FILE),
                        KS_ARGS(ks_text(ids[SETUPS].data), ks_text(ids[PLACES].data)), take_strand,
                        &all->strands, err) ||
             ks_db_each(db, KS_WITH_IDS(db, "SELECT run FROM history_runs WHERE run", ""),
                        KS_ARGS(ks_text(ids[RUNS].data)), take_entered, &all->entered, err);
    for (size_t i = 0; !failed && i < count; i++) {
        int64_t strand = 0;
        failed = strand_of(&strand, db, all, entries[i], err);
        ks_ids_add(&ids[STRANDS], strand);
    }
    failed = failed || ks_buf_check(&ids[STRANDS], "a list of ids", err) ||
             ks_db_each(
                 db,
                 KS_WITH_IDS(
                     db, "SELECT strand, position, data FROM history_chunks AS chunk WHERE strand",
                     " AND position = (SELECT MAX(position) FROM history_chunks WHERE strand = "
                     "chunk.strand)"),
                 KS_ARGS(ks_text(ids[STRANDS].data)), take_last_chunk, &all->chunks, err);
    for (int list = 0; list < LISTS; list++)
        ks_buf_free(&ids[list]);
    return -failed;
}

/* Sets its row of history_runs. */
static int append(struct ks_value *row, struct ks_db *db, struct appending *all,
                  const struct ks_history_entry *entry, struct ks_error *err)
{
    int64_t strand;
    struct chunk *chunk;
    if (strand_of(&strand, db, all, entry, err) ||
        !(chunk = ks_set_get(&all->chunks, &strand, sizeof strand, err)))
        return -1;
    if (chunk->count == KS_CHUNK_RUNS) {
        if (chunk->changed && write_chunks(db, &chunk, 1, err))
            return -1;
        chunk->position++;
        chunk->count = 0;
    }
    chunk->strand = strand;
    chunk->changed = true;
    chunk->runs[chunk->count++] = entry->figures;
    row[0] = ks_int(entry->figures.run);
    row[1] = ks_int(strand);
    row[2] = ks_int(chunk->position);
    return 0;
}

/* A run that is entered again, as after a change of its labels, keeps its place. */
static int replace(struct ks_db *db, const struct ks_history_run *run, struct ks_error *err)
{
    struct chunk chunk = {0}, *one = &chunk;
    if (ks_db_each(db,
                   "SELECT strand, position, data FROM history_runs JOIN history_chunks"
                   " USING (strand, position) WHERE run = ?1",
                   KS_ARGS(ks_int(run->run)), take_chunk, &chunk, err))
        return -1;
    for (size_t i = 0; i < chunk.count; i++)
        if (chunk.runs[i].run == run->run)
            chunk.runs[i] = *run;
    return write_chunks(db, &one, !!chunk.count, err);
}

/* It moves the entries of the runs that were there already to the front. */
int ks_history_append(struct ks_db *db, struct ks_history_entry **entries, size_t count,
                      struct ks_error *err)
{
    struct appending all = {KS_SET(int64_t), KS_SET(struct chunk), KS_SET(int64_t)};
    struct ks_value *rows = calloc(count * RUN_COLUMNS, sizeof *rows);
    size_t added = 0, again = 0;
    bool failed = (!rows && ks_fail_memory(err)) || read_ends(&all, db, entries, count, err);
    for (size_t i = 0; !failed && i < count; i++) {
        size_t known = all.entered.count;
        failed = !ks_set_get(&all.entered, &entries[i]->figures.run, sizeof(int64_t), err);
        if (all.entered.count == known)
            entries[again++] = entries[i];
        else
            failed = append(&rows[RUN_COLUMNS * added++], db, &all, entries[i], err);
    }
    failed = failed || write_changed(db, &all.chunks, err) ||
             insert_rows(db, "INSERT INTO history_runs (run, strand, position)", "", RUN_COLUMNS,
                         rows, added, err);
    for (size_t i = 0; !failed && i < again; i++)
        failed = replace(db, &entries[i]->figures, err);
    free(rows);
    ks_set_free(&all.strands);
    ks_set_free(&all.chunks);
    ks_set_free(&all.entered);
    return -failed;
}
