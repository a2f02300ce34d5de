/* Reads the runs and the objects of an open history. */
#include "storage/history.h"

#include "core/sort.h"
#include "storage/history_parts.h"

enum {
    STRANDS_A_READ = 128,      /* few enough that their chunks stay in the processor's cache */
    MAX_READ_BYTES = 64 << 20, /* of their chunks: over a million runs */
};

void ks_history_free(struct ks_history *history)
{
    if (!history)
        return;
    for (size_t i = 0; i < history->objects.count; i++)
        json_decref(*(json_t **)ks_set_at(&history->objects, i));
    for (size_t i = 0; i < history->term_count; i++)
        ks_ints_free(&history->terms[i].objects);
    ks_set_free(&history->objects);
    ks_set_free(&history->texts);
    ks_ints_free(&history->runs);
    ks_ints_free(&history->run_strands);
    free(history->strands);
    free(history);
}

const struct ks_strand *ks_history_strands(size_t *count, const struct ks_history *history)
{
    *count = history->count;
    return history->strands;
}

struct reading {
    struct ks_history *history;
    struct ks_buf ids, bytes;
    struct chunk {
        int64_t strand, position;
        size_t offset, size; /* in `bytes` */
    } * chunks;
    size_t count, capacity;
    struct ks_history_run *runs; /* of one strand */
    size_t room;
};

static int take_chunk(const struct ks_value *row, void *context, struct ks_error *err)
{
    struct reading *reading = context;
    struct chunk *chunks =
        ks_array_grow(reading->chunks, reading->count, &reading->capacity, sizeof *chunks, err);
    if (!chunks)
        return -1;
    reading->chunks = chunks;
    chunks[reading->count++] =
        (struct chunk){row[0].integer, row[1].integer, reading->bytes.size, row[2].bytes.size};
    ks_buf_add(&reading->bytes, row[2].bytes.data, row[2].bytes.size);
    if (reading->bytes.over_limit)
        return ks_fail(err, KS_E_INVALID,
                       "where matches too long a history to read at once; shorten it with since");
    return ks_buf_check(&reading->bytes, "the history", err);
}

static int read_chunks(struct ks_db *db, void *context, struct ks_error *err)
{
    struct reading *reading = context;
    return ks_db_each(db,
                      KS_WITH_IDS(db,
                                  "SELECT strand, position, data FROM history_chunks WHERE strand",
                                  " AND last_at >= ?2 AND first_at < ?3"),
                      KS_ARGS(ks_text(reading->ids.data), ks_int(reading->history->since_ns),
                              ks_int(reading->history->until_ns)),
                      take_chunk, reading, err);
}

static int by_strand(const void *left, const void *right)
{
    const struct chunk *a = left, *b = right;
    return a->strand != b->strand ? ks_order(a->strand, b->strand)
                                  : ks_order(a->position, b->position);
}

static int oldest_first(const void *left, const void *right)
{
    const struct ks_history_run *a = left, *b = right;
    return a->at != b->at ? ks_order(a->at, b->at) : ks_order(a->run, b->run);
}

/* Leaves the strand's matching runs in the reading. */
static int unpack(size_t *count, struct reading *reading, const struct ks_strand *strand,
                  struct ks_error *err)
{
    *count = 0;
    for (size_t i = 0; i < reading->count && reading->chunks[i].strand <= strand->id; i++) {
        const struct chunk *chunk = &reading->chunks[i];
        if (chunk->strand != strand->id)
            continue;
        if (*count + KS_CHUNK_RUNS > reading->room) {
            size_t room = 2 * (*count + KS_CHUNK_RUNS);
            struct ks_history_run *runs = reallocarray(reading->runs, room, sizeof *runs);
            if (!runs)
                return ks_fail_memory(err);
            reading->runs = runs;
            reading->room = room;
        }
        size_t held;
        struct ks_bytes data = {(unsigned char *)reading->bytes.data + chunk->offset, chunk->size};
        if (ks_chunk_unpack(reading->runs + *count, &held, data, err))
            return -1;
        *count += ks_history_sift(reading->history, strand, reading->runs + *count, held);
    }
    ks_sort(reading->runs, *count, sizeof *reading->runs, oldest_first);
    return 0;
}

/* Without `positions`, they count up from `first`. */
static int read_strands(struct ks_history *history, const size_t *positions, size_t first,
                        size_t count, ks_strand_visitor *visit, void *context, struct ks_error *err)
{
    struct reading reading = {history, KS_IDS, .bytes = KS_BUF(MAX_READ_BYTES)};
    bool failed = false;
    for (size_t done = 0; !failed && done < count;) {
        const struct ks_strand *strands[STRANDS_A_READ];
        size_t taken = 0, runs;
        reading.ids.size = reading.bytes.size = reading.count = 0;
        for (; taken < STRANDS_A_READ && done < count; taken++, done++) {
            strands[taken] = &history->strands[positions ? positions[done] : first + done];
            ks_ids_add(&reading.ids, strands[taken]->id);
        }
        failed = ks_buf_check(&reading.ids, "a list of ids", err) ||
                 ks_store_read(history->store, read_chunks, &reading, err);
        ks_sort(reading.chunks, reading.count, sizeof *reading.chunks, by_strand);
        for (size_t i = 0; !failed && i < taken; i++)
            failed = unpack(&runs, &reading, strands[i], err) ||
                     (runs && visit(strands[i], reading.runs, runs, context, err));
    }
    ks_buf_free(&reading.ids);
    ks_buf_free(&reading.bytes);
    free(reading.chunks);
    free(reading.runs);
    return -failed;
}

int ks_history_read(struct ks_history *history, size_t first, size_t count,
                    ks_strand_visitor *visit, void *context, struct ks_error *err)
{
    return read_strands(history, NULL, first, count, visit, context, err);
}

int ks_history_read_some(struct ks_history *history, const size_t *positions, size_t count,
                         ks_strand_visitor *visit, void *context, struct ks_error *err)
{
    return read_strands(history, positions, 0, count, visit, context, err);
}

struct fetch {
    struct ks_history *history;
    struct ks_buf ids;
};

static int take_object(const struct ks_value *row, void *context, struct ks_error *err)
{
    struct fetch *fetch = context;
    json_t **slot = ks_set_get(&fetch->history->objects, &row[0].integer, sizeof(int64_t), err);
    if (!slot)
        return -1;
    if (!*slot && !(*slot = json_loads(row[1].text + 1, 0, NULL))) /* after the kind's digit */
        return ks_fail(err, KS_E_FAILED, "the keys of a run's history cannot be read");
    return 0;
}

static int read_objects(struct ks_db *db, void *context, struct ks_error *err)
{
    const struct fetch *fetch = context;
    return ks_db_each(db, KS_WITH_IDS(db, "SELECT id, text FROM history_objects WHERE id", ""),
                      KS_ARGS(ks_text(fetch->ids.data)), take_object, context, err);
}

int ks_history_prefetch(struct ks_history *history, const struct ks_ints *ids, struct ks_error *err)
{
    struct fetch fetch = {history, KS_IDS};
    bool failed = false;
    for (size_t i = 0, wanted = 0; !failed && i < ids->count; i++) {
        size_t known = history->objects.count;
        failed = ids->items[i] != KS_NULL &&
                 !ks_set_get(&history->objects, &ids->items[i], sizeof(int64_t), err);
        if (history->objects.count > known) {
            ks_ids_add(&fetch.ids, ids->items[i]);
            wanted++;
        }
        if (!failed && wanted && (wanted == KS_MAX_IDS || i + 1 == ids->count)) {
            failed = ks_buf_check(&fetch.ids, "a list of ids", err) ||
                     ks_store_read(history->store, read_objects, &fetch, err);
            fetch.ids.size = wanted = 0;
        }
    }
    ks_buf_free(&fetch.ids);
    return -failed;
}

json_t *ks_history_object(struct ks_history *history, int64_t id, struct ks_error *err)
{
    json_t **slot = ks_set_get(&history->objects, &id, sizeof id, err);
    if (!slot || *slot)
        return slot ? *slot : NULL;
    struct fetch fetch = {history, KS_IDS};
    ks_ids_add(&fetch.ids, id);
    if (!ks_buf_check(&fetch.ids, "a list of ids", err) &&
        !ks_store_read(history->store, read_objects, &fetch, err) && !*slot)
        ks_error_set(err, KS_E_FAILED, "the index of the runs' history lacks a run's keys");
    ks_buf_free(&fetch.ids);
    return *slot;
}
