#include "daemon/spool_file.h"

#include "core/jobspec.h"
#include "core/runfile.h"
#include "core/text.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <xxhash.h>

static const char *const outcomes[] = {[KS_TASK_CONTINUES] = "continues",
                                       [KS_TASK_RELEASED] = "released",
                                       [KS_TASK_ENDS] = "ends",
                                       NULL};

enum { HASH_SIZE = 17 };

static void hash(char out[HASH_SIZE], const char *bytes, size_t size)
{
    snprintf(out, HASH_SIZE, "%016" PRIx64, (uint64_t)XXH64(bytes, size, 0));
}

/* A line's time is a number, since a date would lose the nanoseconds that tell it from a repeat. */
static json_t *log_to_json(const struct ks_list *log)
{
    json_auto_t *lines = json_array();
    for (size_t i = 0; log && i < log->count; i++) {
        const struct ks_log_line *line = ks_list_at(log, i);
        if (line->text &&
            json_array_append_new(lines, json_pack("[Is]", (json_int_t)line->at, line->text)))
            return NULL;
    }
    return json_incref(lines);
}

static json_t *header_of(const struct ks_update *update)
{
    const struct ks_lease *lease = update->lease;
    return json_pack("{ss si ss s{si sI ss? sI sI sI sI so ss ss? ss? ss? so}}", "format",
                     KS_RUNFILE_FORMAT, "version", KS_RUNFILE_VERSION, "kernscope", KS_VERSION,
                     "spool", "version", KS_SPOOL_VERSION, "job", (json_int_t)lease->job,
                     "job_uuid", update->job_uuid, "task", (json_int_t)lease->task, "attempt",
                     (json_int_t)lease->attempt, "points_done", (json_int_t)lease->points_done,
                     "round", (json_int_t)update->round, "progress",
                     ks_json_from_real(update->progress), "outcome", outcomes[update->outcome],
                     "error", update->error, "why", update->why, "target", update->target, "log",
                     log_to_json(update->log));
}

void ks_spool_file_write(struct ks_buf *out, const struct ks_update *update)
{
    json_auto_t *header = header_of(update);
    ks_record_write_exactly(out, header);
    ks_buf_puts(out, "\n");
    for (const struct ks_run *run = update->runs; run && run < update->runs + update->run_count;
         run++) {
        ks_runfile_head(out, &run->head);
        for (int part = 0; part < KS_PARTS; part++)
            for (size_t i = 0; i < ks_run_list(run, part)->count; i++)
                ks_runfile_row(out, part, ks_list_at(ks_run_list(run, part), i));
    }
    char sum[HASH_SIZE];
    hash(sum, ks_buf_text(out), out->size);
    ks_buf_printf(out, "{\"end\":{\"runs\":%zu,\"xxh64\":\"%s\"}}\n", update->run_count, sum);
}

/* Gives the length of what stands before the closing line. */
static int check_sum(size_t *size, const struct ks_buf *text, struct ks_error *err)
{
    const char *last = text->size ? memrchr(text->data, '\n', text->size - 1) : NULL;
    *size = last ? (size_t)(last + 1 - text->data) : 0;
    json_auto_t *closing = json_loadb(ks_buf_text(text) + *size, text->size - *size, 0, NULL);
    const char *given = ks_json_text(json_object_get(closing, "end"), "xxh64");
    char sum[HASH_SIZE];
    hash(sum, ks_buf_text(text), *size);
    if (!given || !*size)
        return ks_fail(err, KS_E_INVALID, "it is cut short");
    return ks_text_is(given, sum) ? 0 : ks_fail(err, KS_E_INVALID, "its checksum is wrong");
}

static int read_header(struct ks_spool_file *file, json_t *header, struct ks_error *err)
{
    const json_t *spool = json_object_get(header, "spool"), *pair;
    int outcome = ks_text_index(outcomes, ks_json_text(spool, "outcome"));
    file->header = json_incref(header);
    if (ks_json_int(spool, "version") != KS_SPOOL_VERSION || outcome < 0)
        return ks_fail(err, KS_E_INVALID, "it is not in version %d of the spool's format",
                       KS_SPOOL_VERSION);
    file->lease = (struct ks_lease){.task = ks_json_int(spool, "task"),
                                    .job = ks_json_int(spool, "job"),
                                    .attempt = ks_json_int(spool, "attempt"),
                                    .points_done = ks_json_int(spool, "points_done")};
    file->update = (struct ks_update){.lease = &file->lease,
                                      .log = &file->log,
                                      .round = ks_json_int(spool, "round"),
                                      .progress = ks_json_real(spool, "progress"),
                                      .outcome = (unsigned)outcome,
                                      .error = ks_json_text(spool, "error"),
                                      .why = ks_json_text(spool, "why"),
                                      .target = ks_json_text(spool, "target"),
                                      .job_uuid = ks_json_text(spool, "job_uuid"),
                                      .again = true};
    size_t i;
    json_array_foreach (json_object_get(spool, "log"), i, pair) {
        struct ks_log_line *line = ks_list_add(&file->log, err);
        if (!line || ks_text_set(&line->text, json_string_value(json_array_get(pair, 1)), err))
            return -1;
        line->at = json_integer_value(json_array_get(pair, 0));
    }
    return 0;
}

static int read_record(struct ks_update *update, const json_t *line, struct ks_error *err)
{
    const json_t *record = json_object_get(line, "run");
    if (record && update->run_count < KS_MAX_ARMS) {
        if (!update->runs && !(update->runs = calloc(KS_MAX_ARMS, sizeof *update->runs)))
            return ks_fail_memory(err);
        struct ks_run *run = &update->runs[update->run_count++];
        ks_run_init(run);
        return ks_record_from_json(&ks_run_schema, &run->head, record, err);
    }
    for (int part = 0; update->run_count && part < KS_PARTS; part++) {
        if (!(record = json_object_get(line, ks_run_parts[part].name)))
            continue;
        struct ks_list *list = ks_run_list(&update->runs[update->run_count - 1], part);
        void *row = ks_list_add(list, err);
        return row ? ks_record_from_json(list->schema, row, record, err) : -1;
    }
    return ks_fail(err, KS_E_INVALID, "it has a line that this kernscope does not know");
}

int ks_spool_file_read(struct ks_spool_file *out, const struct ks_buf *text, struct ks_error *err)
{
    size_t size;
    *out = (struct ks_spool_file){.log = KS_LIST(ks_log_line_schema)};
    if (check_sum(&size, text, err))
        return -1;
    for (const char *at = text->data, *end = at + size; at < end;) {
        size_t length = (size_t)((const char *)memchr(at, '\n', (size_t)(end - at)) - at);
        json_auto_t *line = NULL;
        if (ks_json_parse(&line, at, length, "a line", err) ||
            (out->header ? read_record(&out->update, line, err) : read_header(out, line, err)))
            return -1;
        at += length + 1;
    }
    return 0;
}

void ks_spool_file_clear(struct ks_spool_file *file)
{
    for (size_t i = 0; i < file->update.run_count; i++)
        ks_run_clear(&file->update.runs[i]);
    free(file->update.runs);
    ks_list_free(&file->log);
    json_decref(file->header);
}
