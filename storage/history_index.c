#include "storage/history_index.h"

#include "core/clock.h"
#include "core/text.h"
#include "storage/history_parts.h"
#include "storage/runs.h"

#include <stdio.h>
#include <stdlib.h>

/* A batch holds SQLite's one writer, or a fleet's lock, for some tens of milliseconds. */
enum { BATCH_RUNS = 256, MAX_OBJECT_BYTES = 16 << 20 };
static const int64_t batch_reading_ns = 250 * KS_MS;

struct batch {
    int64_t last;
    ks_run_describer *describe;
    struct ks_history_progress progress;
    int64_t places[BATCH_RUNS]; /* in the line */
    struct ks_history_entry entries[BATCH_RUNS];
    struct ks_set ids; /* of objects, by their text; a write that is run again starts without */
};

static int push_place_and_run(const struct ks_value *row, void *ints, struct ks_error *err)
{
    return -(ks_ints_push(ints, row[0].integer, err) || ks_ints_push(ints, row[1].integer, err));
}

/* A large run takes long to judge, so that is no part of the write. */
static int read_batch(struct ks_db *db, void *context, struct ks_error *err)
{
    const unsigned parts =
        KS_WITH(KS_PART_KERNELS) | KS_WITH(KS_PART_LAYERS) | KS_WITH(KS_PART_TACTICS);
    struct batch *batch = context;
    struct ks_ints line = {0};
    int64_t deadline_ns = ks_monotonic_ns() + batch_reading_ns;
    bool failed = ks_db_each(
        db, "SELECT id, run FROM unindexed_runs WHERE id <= ?1 ORDER BY id LIMIT ?2",
        KS_ARGS(ks_int(batch->last), ks_int(BATCH_RUNS)), push_place_and_run, &line, err);
    for (size_t i = 0; !failed && 2 * i < line.count && (!i || ks_monotonic_ns() < deadline_ns);
         i++) {
        struct ks_run run;
        ks_run_init(&run);
        batch->places[batch->progress.seen++] = line.items[2 * i];
        failed = ks_runs_read(&run, db, line.items[2 * i + 1], parts, err) ||
                 batch->describe(&batch->entries[i], &run, err);
        ks_run_clear(&run);
    }
    ks_ints_free(&line);
    return -failed;
}

static int index_members(struct ks_db *db, int64_t id, const char *prefix, json_t *object,
                         struct ks_error *err)
{
    const char *name;
    json_t *value;
    json_object_foreach (object, name, value) {
        char key[256], scratch[KS_SCALAR_SIZE];
        snprintf(key, sizeof key, "%s%s", prefix, name);
        if (!ks_text_is(key, "run.files") &&
            ks_runs_index_key(db, "history_keys", id, key, ks_json_scalar(value, scratch),
                              ks_json_real(object, name), err))
            return -1;
    }
    return 0;
}

/* Gives the object the rows that its members have in run_keys. */
static int index_object(struct ks_db *db, int64_t id, enum ks_object_kind kind, json_t *object,
                        struct ks_error *err)
{
    static const struct {
        enum ks_object_kind kind;
        const char *member, *key;
    } own[] = {
        {KS_OBJECT_SETUP, "source", "source"},     {KS_OBJECT_SETUP, "workload", "workload"},
        {KS_OBJECT_PLACE, "host", "host"},         {KS_OBJECT_PLACE, "device_uuid", "device_uuid"},
        {KS_OBJECT_PLACE, "device", "device"},     {KS_OBJECT_PLACE, "device_name", "device"},
        {KS_OBJECT_PLACE, "env.host", "env.host"},
    };
    for (size_t i = 0; i < KS_COUNT(own); i++) {
        char scratch[KS_SCALAR_SIZE];
        if (own[i].kind == kind &&
            ks_runs_index_key(db, "history_keys", id, own[i].key,
                              ks_json_scalar(json_object_get(object, own[i].member), scratch),
                              ks_json_real(object, own[i].member), err))
            return -1;
    }
    if (kind == KS_OBJECT_SOFTWARE || kind == KS_OBJECT_BOARD)
        return index_members(db, id, "env.", object, err);
    return index_members(db, id, "",
                         kind == KS_OBJECT_LABELS  ? object
                         : kind == KS_OBJECT_SETUP ? json_object_get(object, "params")
                                                   : NULL,
                         err);
}

static int find_or_add(int64_t *id, struct ks_db *db, const char *text, enum ks_object_kind kind,
                       json_t *object, struct ks_error *err)
{
    if (ks_db_int(id, db, "SELECT id FROM history_objects WHERE text = ?1", KS_ARGS(ks_text(text)),
                  err))
        return -1;
    return -(
        *id == KS_NULL &&
        (ks_db_int(id, db, "INSERT INTO history_objects (kind, text) VALUES (?1, ?2) RETURNING id",
                   KS_ARGS(ks_int(kind), ks_text(text)), err) ||
         index_object(db, *id, kind, object, err)));
}

/* The text is the kind's digit and the JSON, so that equal objects of two kinds stay apart. */
static int intern(int64_t *id, struct ks_db *db, struct batch *batch, enum ks_object_kind kind,
                  json_t *object, struct ks_error *err)
{
    *id = KS_NULL;
    if (!object)
        return 0;
    struct ks_buf text = KS_BUF(MAX_OBJECT_BYTES);
    char *json = json_dumps(object, JSON_COMPACT | JSON_SORT_KEYS | JSON_REAL_PRECISION(17));
    ks_buf_printf(&text, "%d%s", (int)kind, json ? json : "");
    text.no_memory |= !json;
    free(json);
    int64_t *known = NULL;
    bool failed = ks_buf_check(&text, "a run's keys", err) ||
                  !(known = ks_set_get(&batch->ids, text.data, text.size, err)) ||
                  (!*known && find_or_add(known, db, text.data, kind, object, err));
    *id = failed ? KS_NULL : *known;
    ks_buf_free(&text);
    return -failed;
}

static int find_strand(int64_t *id, struct ks_db *db, const int64_t ids[KS_OBJECT_KINDS],
                       const json_t *place, struct ks_error *err)
{
    struct ks_value setup = ks_int(ids[KS_OBJECT_SETUP]), at = ks_int(ids[KS_OBJECT_PLACE]);
    if (ks_db_int(id, db, "SELECT id FROM history_strands WHERE setup = ?1 AND place = ?2",
                  KS_ARGS(setup, at), err))
        return -1;
    if (*id != KS_NULL)
        return 0;
    return ks_db_int(id, db,
                     "INSERT INTO history_strands (setup, place, device, uuid, host, model, name)"
                     " VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7) RETURNING id",
                     KS_ARGS(setup, at, ks_int(ids[KS_OBJECT_DEVICE]),
                             ks_text(ks_json_text(place, "device_uuid")),
                             ks_text(ks_json_text(place, "host")),
                             ks_text(ks_json_text(place, "device")),
                             ks_text(ks_json_text(place, "device_name"))),
                     err);
}

struct chunk {
    int64_t strand, position;
    size_t count;
    struct ks_history_run runs[KS_CHUNK_RUNS];
};

static int take_chunk(const struct ks_value *row, void *context, struct ks_error *err)
{
    struct chunk *chunk = context;
    chunk->position = row[0].integer;
    return ks_chunk_unpack(chunk->runs, &chunk->count, row[1].bytes, err);
}

static int write_chunk(struct ks_db *db, const struct chunk *chunk, struct ks_error *err)
{
    int64_t first = INT64_MAX, last = INT64_MIN;
    for (size_t i = 0; i < chunk->count; i++) {
        first = ks_min(first, chunk->runs[i].at);
        last = ks_max(last, chunk->runs[i].at);
    }
    struct ks_buf data = KS_BUF(KS_MAX_CHUNK_BYTES);
    ks_chunk_pack(&data, chunk->runs, chunk->count);
    bool failed =
        ks_buf_check(&data, "a run's history", err) ||
        ks_db_run(db,
                  "INSERT INTO history_chunks (strand, position, first_at, last_at, data)"
                  " VALUES (?1, ?2, ?3, ?4, ?5) ON CONFLICT (strand, position)"
                  " DO UPDATE SET first_at = ?3, last_at = ?4, data = ?5",
                  KS_ARGS(ks_int(chunk->strand), ks_int(chunk->position), ks_int(first),
                          ks_int(last),
                          ks_blob((struct ks_bytes){(unsigned char *)data.data, data.size})),
                  err);
    ks_buf_free(&data);
    return -failed;
}

/* A run that is entered again, as after a change of its labels, keeps its strand and its chunk. */
static int put(struct ks_db *db, int64_t strand, const struct ks_history_run *run,
               struct ks_error *err)
{
    struct chunk chunk = {.strand = strand};
    int64_t held;
    if (ks_db_int(&held, db, "SELECT position FROM history_runs WHERE run = ?1",
                  KS_ARGS(ks_int(run->run)), err) ||
        ks_db_each(db,
                   "SELECT position, data FROM history_chunks WHERE strand = ?1 AND position <= ?2"
                   " ORDER BY position DESC LIMIT 1",
                   KS_ARGS(ks_int(strand), ks_int(held == KS_NULL ? INT64_MAX : held)), take_chunk,
                   &chunk, err))
        return -1;
    size_t at = 0;
    while (at < chunk.count && chunk.runs[at].run != run->run)
        at++;
    if (at == KS_CHUNK_RUNS) {
        chunk.position++;
        at = chunk.count = 0;
    }
    chunk.runs[at] = *run;
    chunk.count += at == chunk.count;
    return -(write_chunk(db, &chunk, err) ||
             (held == KS_NULL &&
              ks_db_run(db, "INSERT INTO history_runs (run, strand, position) VALUES (?1, ?2, ?3)",
                        KS_ARGS(ks_int(run->run), ks_int(strand), ks_int(chunk.position)), err)));
}

static int enter(struct ks_db *db, struct batch *batch, struct ks_history_entry *entry,
                 struct ks_error *err)
{
    int64_t ids[KS_OBJECT_KINDS], strand;
    for (int kind = 0; kind < KS_OBJECT_KINDS; kind++)
        if (intern(&ids[kind], db, batch, kind, entry->objects[kind], err))
            return -1;
    struct ks_history_run *run = &entry->figures;
    run->software = ids[KS_OBJECT_SOFTWARE];
    run->board = ids[KS_OBJECT_BOARD];
    run->labels = ids[KS_OBJECT_LABELS];
    run->throttle = ids[KS_OBJECT_THROTTLE];
    run->method = ids[KS_OBJECT_METHOD];
    return -(find_strand(&strand, db, ids, entry->objects[KS_OBJECT_PLACE], err) ||
             put(db, strand, run, err));
}

/* Whoever takes a run's place out of the line enters it. A change of labels gives it a later place,
 * so what was read before the change cannot be written after what was read since. */
static int write_batch(struct ks_db *db, void *context, struct ks_error *err)
{
    struct batch *batch = context;
    batch->ids = KS_SET(int64_t);
    batch->progress.entered = 0;
    bool failed = ks_db_lock(db, "history", err);
    for (size_t i = 0; !failed && i < batch->progress.seen; i++) {
        int64_t taken;
        failed = ks_db_int(&taken, db, "DELETE FROM unindexed_runs WHERE id = ?1 RETURNING id",
                           KS_ARGS(ks_int(batch->places[i])), err) ||
                 (taken != KS_NULL && enter(db, batch, &batch->entries[i], err));
        batch->progress.entered += taken != KS_NULL;
    }
    ks_set_free(&batch->ids);
    return -failed;
}

int ks_history_enter(struct ks_history_progress *out, struct ks_store *store, int64_t last,
                     ks_run_describer *describe, struct ks_error *err)
{
    struct batch *batch = calloc(1, sizeof *batch);
    if (!batch)
        return ks_fail_memory(err);
    batch->last = last;
    batch->describe = describe;
    bool failed = ks_store_read(store, read_batch, batch, err) ||
                  (batch->progress.seen && ks_store_write(store, write_batch, batch, err));
    *out = batch->progress;
    for (size_t i = 0; i < out->seen; i++)
        for (int kind = 0; kind < KS_OBJECT_KINDS; kind++)
            json_decref(batch->entries[i].objects[kind]);
    free(batch);
    return -failed;
}

struct line {
    int64_t count, last;
};

static int take_line(const struct ks_value *row, void *line, struct ks_error *err)
{
    (void)err;
    *(struct line *)line = (struct line){row[0].integer, row[1].integer};
    return 0;
}

static int read_line(struct ks_db *db, void *line, struct ks_error *err)
{
    return ks_db_each(db,
                      "SELECT COUNT(*), COALESCE(MAX(id), 0) FROM unindexed_runs WHERE id <= ?1",
                      KS_ARGS(ks_int(((struct line *)line)->last)), take_line, line, err);
}

int ks_history_waiting(int64_t *count, int64_t *last, struct ks_store *store, struct ks_error *err)
{
    struct line line = {.last = *last};
    int status = ks_store_read(store, read_line, &line, err);
    *count = line.count;
    *last = line.last;
    return status;
}
