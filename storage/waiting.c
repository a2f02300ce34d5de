#include "storage/waiting.h"

#include "core/clock.h"
#include "core/need.h"
#include "core/set.h"
#include "core/text.h"
#include "storage/claim.h"
#include "storage/devices.h"
#include "storage/rows.h"
#include "storage/tasks.h"

#include <stdio.h>
#include <stdlib.h>

/* A review reads every device and every queued task, so a fleet of 1,000 nodes has two a minute. */
static const int64_t least_period_ns = KS_S / 2, period_a_node_ns = 30 * KS_MS;
enum { TASKS_A_WRITE = 128 };

struct queued {
    int64_t id, job, need, fixed, waited_ns, patience_ns;
    char *target, *origin, *waiting;
};
#define KS_RECORD struct queued
static const struct ks_field fields[] = {
    KS_FIELD(id, KS_F_INT),      KS_FIELD(job, KS_F_INT),         KS_FIELD(need, KS_F_INT),
    KS_FIELD(fixed, KS_F_INT),   KS_FIELD(waited_ns, KS_F_INT),   KS_FIELD(target, KS_F_TEXT),
    KS_FIELD(origin, KS_F_TEXT), KS_FIELD(patience_ns, KS_F_INT), KS_FIELD(waiting, KS_F_TEXT)};
static const struct ks_schema queued_schema = KS_SCHEMA("Queued", KS_RECORD, fields);

struct change {
    const struct queued *task;
    enum { NONE, REWORDED, WAITS, FREED, MISSED } kind;
    const char *why;
};

struct survey {
    struct ks_store *store;
    struct ks_list tasks, offers;
    struct ks_set anchors; /* to the struct ks_ints of the offers that look at each */
    json_t *needs;         /* by hash */
    json_t *lines;         /* by hash and anchor: null if an offer is ready, or else why not */
    struct change changes[TASKS_A_WRITE];
    size_t change_count;
};

static struct ks_ints *offers_at(struct survey *survey, const char *anchor, struct ks_error *err)
{
    return ks_set_get(&survey->anchors, anchor, strlen(anchor), err);
}

static int index_offers(struct survey *survey, struct ks_error *err)
{
    for (size_t i = 0; i < survey->offers.count; i++) {
        const struct ks_offer *offer = ks_list_at(&survey->offers, i);
        char host[KS_ANCHOR_SIZE], place[KS_ANCHOR_SIZE];
        snprintf(host, sizeof host, KS_ANCHOR_HOST "%s", offer->host);
        snprintf(place, sizeof place, "%s" KS_ANCHOR_AT "%s", offer->uuid, offer->host);
        const char *anchors[] = {KS_ANCHOR_ANY, ks_device_kind_names[offer->kind], offer->uuid,
                                 host, place};
        for (size_t a = 0; a < KS_COUNT(anchors); a++) {
            struct ks_ints *those = offers_at(survey, anchors[a], err);
            if (!those || ks_ints_push(those, (int64_t)i, err))
                return -1;
        }
    }
    return 0;
}

static int take_need(const struct ks_value *row, void *needs, struct ks_error *err)
{
    char key[KS_SCALAR_SIZE];
    json_t *need;
    snprintf(key, sizeof key, "%lld", (long long)row[0].integer);
    return ks_json_parse(&need, row[1].text, strlen(row[1].text), "a job's need", err)
               ? -1
               : ks_json_put(needs, key, need, err);
}

static int read_queue(struct ks_db *db, void *context, struct ks_error *err)
{
    struct survey *survey = context;
    ks_list_free(&survey->tasks);
    if (ks_rows_select(&survey->tasks, db,
                       "(SELECT tasks.*, " KS_NOW " - waiting_since AS waited_ns FROM tasks"
                       " WHERE state = 'queued') AS queued ORDER BY job, id",
                       KS_NO_ARGS, err))
        return -1;
    return ks_db_each(db,
                      "SELECT line.need, jobs.need FROM (SELECT need, min(job) AS job FROM tasks"
                      " WHERE state = 'queued' AND need <> 0 GROUP BY need) AS line"
                      " JOIN jobs ON jobs.id = line.job",
                      KS_NO_ARGS, take_need, survey->needs, err);
}

static json_t *judge(const struct survey *survey, const struct queued *task, const json_t *need,
                     const struct ks_ints *those)
{
    struct ks_error why = {KS_E_BUSY, .message = "no node has that device any more"};
    for (size_t i = 0; i < those->count; i++)
        if (ks_need_fit(need, &survey->offers, (size_t)those->items[i]) == KS_FIT_READY)
            return json_null();
    bool pinned = task->fixed || !ks_text_is(task->target, task->origin);
    size_t last = those->count ? (size_t)those->items[those->count - 1] : 0;
    if (need && !pinned) {
        ks_need_describe_wait(&why, need, &survey->offers);
        return json_string(why.message);
    }
    if (those->count && ks_need_fit(need, &survey->offers, last) == KS_FIT_OTHER)
        ks_error_set(&why, KS_E_BUSY, "it no longer matches the job's target");
    else if (those->count)
        ks_need_obstacle(&why, need, &survey->offers, last);
    return json_sprintf("waiting for %s, which is not available now%s%s",
                        task->fixed ? "its device" : task->target, need ? ": " : "",
                        need ? why.message : "");
}

/* Sets *why to NULL if a device could take the task once it is free. */
static int find_obstacle(const char **why, struct survey *survey, const struct queued *task,
                         struct ks_error *err)
{
    char hash[KS_SCALAR_SIZE], key[KS_ANCHOR_SIZE + 2 * KS_SCALAR_SIZE];
    snprintf(hash, sizeof hash, "%lld", (long long)task->need);
    snprintf(key, sizeof key, "%s %lld %s", hash, (long long)task->fixed, task->target);
    const struct ks_ints *those = offers_at(survey, task->target, err);
    if (!those ||
        (!json_object_get(survey->lines, key) &&
         ks_json_put(survey->lines, key,
                     judge(survey, task, json_object_get(survey->needs, hash), those), err)))
        return -1;
    *why = ks_json_text(survey->lines, key);
    return 0;
}

static int set_waiting(struct ks_db *db, int64_t task, const char *why, struct ks_error *err)
{
    return ks_db_run(db,
                     "UPDATE tasks SET waiting = ?2, waiting_since = CASE WHEN ?2 IS NOT NULL"
                     " THEN coalesce(waiting_since, " KS_NOW ") END WHERE id = ?1",
                     KS_ARGS(ks_int(task), ks_text(why)), err);
}

static int apply(struct ks_db *db, const struct change *change, struct ks_error *err)
{
    const struct queued *task = change->task;
    struct ks_error why;
    int64_t held;
    /* Never waiting for a task's row keeps the order of locks, although the job's may be held. */
    if (ks_db_int(
            &held, db,
            "SELECT id FROM tasks WHERE id = ?1 AND state = 'queued' AND target = ?2"
            " AND CASE WHEN waiting IS NULL THEN 0 ELSE 1 END = ?3" KS_SKIP_LOCKED,
            KS_ARGS(ks_int(task->id), ks_text(task->target), ks_int(task->waited_ns != KS_NULL)),
            err))
        return -1;
    switch (held == KS_NULL ? NONE : change->kind) {
    case NONE:
        return 0;
    case REWORDED: /* or it waits no more. The log has the first reason only, so it stays short */
        return set_waiting(db, task->id, change->why, err);
    case WAITS:
        return set_waiting(db, task->id, change->why, err)
                   ? -1
                   : ks_tasks_log(db, task->id, KS_NULL, ks_wall_ns(), change->why, err);
    case FREED:
        return ks_tasks_unpin(db, task->id, err)
                   ? -1
                   : ks_tasks_requeue(db, task->id,
                                      "its device takes no work, so another may take the job", err);
    case MISSED:
        break;
    }
    ks_error_set(&why, KS_E_TIMEOUT, "given up after %g s (wait_s) of %s",
                 (double)task->patience_ns / (double)KS_S, change->why);
    return ks_tasks_miss(db, task->id, why.message, err);
}

static int apply_changes(struct ks_db *db, void *context, struct ks_error *err)
{
    const struct survey *survey = context;
    for (size_t i = 0; i < survey->change_count; i++)
        if (apply(db, &survey->changes[i], err))
            return -1;
    return 0;
}

static int flush(struct survey *survey, struct ks_error *err)
{
    int status =
        survey->change_count ? ks_store_write(survey->store, apply_changes, survey, err) : 0;
    survey->change_count = 0;
    return status;
}

static int review_task(struct ks_review *review, struct survey *survey, const struct queued *task,
                       struct ks_error *err)
{
    struct change change = {task, NONE, NULL};
    if (find_obstacle(&change.why, survey, task, err))
        return -1;
    bool noted = task->waited_ns != KS_NULL;
    int64_t left_ns = task->patience_ns == KS_NULL
                          ? INT64_MAX
                          : task->patience_ns - (noted ? task->waited_ns : 0);
    if (!change.why)
        change.kind = noted ? REWORDED : NONE;
    else if (ks_store_is_shared(survey->store) && task->origin &&
             !ks_text_is(task->origin, task->target))
        change.kind = FREED;
    else if (left_ns <= 0)
        change.kind = MISSED;
    else if (!ks_text_is(change.why, task->waiting))
        change.kind = noted ? REWORDED : WAITS;
    if (change.why)
        review->next_ns = ks_min(review->next_ns, ks_max(left_ns, 0));
    if (change.kind == NONE)
        return 0;
    /* A write holds one job. */
    if (survey->change_count &&
        (survey->change_count == TASKS_A_WRITE || survey->changes->task->job != task->job) &&
        flush(survey, err))
        return -1;
    survey->changes[survey->change_count++] = change;
    return 0;
}

static int review_queue(struct ks_review *review, struct ks_store *store, struct ks_error *err)
{
    struct survey survey = {
        store,         KS_LIST(queued_schema), KS_LIST(ks_offer_schema), KS_SET(struct ks_ints),
        json_object(), .lines = json_object()};
    bool failed = ks_store_read(store, read_queue, &survey, err) ||
                  ks_devices_offers(&survey.offers, store, err) || index_offers(&survey, err);
    for (size_t i = 0; !failed && i < survey.tasks.count; i++)
        failed = review_task(review, &survey, ks_list_at(&survey.tasks, i), err);
    failed = failed || flush(&survey, err);
    for (size_t i = 0; i < survey.anchors.count; i++)
        ks_ints_free(ks_set_at(&survey.anchors, i));
    ks_set_free(&survey.anchors);
    ks_list_free(&survey.tasks);
    ks_list_free(&survey.offers);
    json_decref(survey.needs);
    json_decref(survey.lines);
    return failed ? -1 : 0;
}

struct turn {
    struct ks_review *review;
    int64_t queued, taken;
};

static int take_turn(struct ks_db *db, void *context, struct ks_error *err)
{
    struct turn *turn = context;
    int64_t nodes;
    if (ks_queue_count_nodes(&nodes, db, err) ||
        ks_db_int(&turn->queued, db, "SELECT id FROM tasks WHERE state = 'queued' LIMIT 1",
                  KS_NO_ARGS, err))
        return -1;
    int64_t period_ns = turn->review->period_ns = ks_max(least_period_ns, nodes * period_a_node_ns);
    turn->taken = turn->queued;
    if (turn->queued == KS_NULL || !ks_db_is_shared(db) ||
        (turn->review->at_once && period_ns == least_period_ns))
        return 0;
    return ks_db_int(&turn->taken, db,
                     "INSERT INTO queue_watch (id, watched_at) VALUES (1, " KS_NOW ")"
                     " ON CONFLICT (id) DO UPDATE SET watched_at = " KS_NOW
                     " WHERE abs(queue_watch.watched_at - " KS_NOW ") >= ?1 RETURNING id",
                     KS_ARGS(ks_int(period_ns)), err);
}

/* In a fleet a node can cease to work at any moment. On one machine that always makes news. */
int ks_waiting_review(struct ks_review *review, struct ks_store *store, struct ks_error *err)
{
    struct turn turn = {.review = review};
    bool shared = ks_store_is_shared(store);
    if ((shared ? ks_store_write : ks_store_read)(store, take_turn, &turn, err))
        return -1;
    review->next_ns = shared && turn.queued != KS_NULL ? 0 : INT64_MAX;
    return turn.taken == KS_NULL ? 0 : review_queue(review, store, err);
}
