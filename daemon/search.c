#include "daemon/search.h"

#include "analysis/stats.h"
#include "core/clock.h"
#include "core/frame.h"
#include "core/tactics.h"
#include "core/text.h"
#include "daemon/steps.h"

#include <stdlib.h>
#include <string.h>

enum {
    SLOW_FACTOR = 10,   /* beyond the pace's own allowance, in the quickest candidate's times */
    MAX_FAILURES = 3,   /* while nothing has worked: then the fault is not the candidates' */
    MAX_CONTENDERS = 6, /* timed again, in turn, since clocks drift during the first pass */
    PASSES = 3,
    MAX_HASTE = 4,
};
static const double contender_margin = 1.3;

struct search {
    struct ks_arm *arm;
    struct ks_task *task;
    struct ks_run *run;
    struct ks_child *child;
    bool opened;
    int64_t quickest_prepare_ns; /* KS_NULL until a candidate has worked */
    struct ks_error first_failure;
    int failures;
};

/* Replaces a worker that was lost. The first to open also lists the candidates. */
static int ensure_worker(struct search *search, struct ks_error *err)
{
    struct ks_run *run = search->run;
    json_auto_t *reply = NULL;
    if (search->child->supervisor && search->opened)
        return 0;
    if (ks_builtin_open(search->arm, search->child, run->head.params, err) ||
        ks_child_await(&reply, search->child, INT64_MAX, err))
        return -1;
    search->opened = true;
    if (run->tactics.count)
        return 0;
    if (json_object_update(run->head.environment, json_object_get(reply, "environment")))
        return ks_fail_memory(err);
    return ks_list_from_json(&run->tactics, json_object_get(reply, "tactics"), err);
}

/* A sweep meets its slowest candidates at every point, so it waits less for them. */
static int64_t allowance_ns(const struct ks_task *task)
{
    return task->pace->candidate_ns / ks_clamp((int64_t)task->spec.point_count / 2, 1, MAX_HASTE);
}

/* Sets the tactic's time, from one turn. */
static int time_tactic(struct search *search, struct ks_tactic *tactic, struct ks_error *err)
{
    const struct ks_pace *pace = search->task->pace;
    bool first = search->quickest_prepare_ns == KS_NULL;
    int64_t began_ns = ks_monotonic_ns();
    json_auto_t *reply = NULL;
    if (ks_builtin_prepare(&reply, search->child, tactic->name,
                           first ? INT64_MAX
                                 : allowance_ns(search->task) +
                                       SLOW_FACTOR * search->quickest_prepare_ns,
                           err))
        return -1;
    int64_t took_ns = ks_monotonic_ns() - began_ns;
    search->quickest_prepare_ns = first ? took_ns : ks_min(search->quickest_prepare_ns, took_ns);
    tactic->workspace_bytes = ks_json_int(reply, "workspace_bytes");
    if (json_is_boolean(json_object_get(reply, "tensor_core")))
        tactic->tensor_core = json_is_true(json_object_get(reply, "tensor_core"));
    int64_t once_ns = ks_json_int(reply, "first_ns");
    tactic->time_ns = tactic->time_ns == KS_NULL ? once_ns : ks_min(tactic->time_ns, once_ns);
    /* One long iteration is enough, once any shorter timing has had its say. */
    if (tactic->time_ns > pace->round_ns / 4)
        return 0;

    struct ks_ints samples = {0};
    int status = ks_take_turn(&samples, search->arm, search->child, tactic->time_ns, err);
    if (!status)
        tactic->time_ns = ks_midmean_ns(&samples);
    ks_ints_free(&samples);
    return status;
}

/* Fails only if the search cannot go on. A candidate's own failure is recorded in it. */
static int try_tactic(struct search *search, struct ks_tactic *tactic, struct ks_error *err)
{
    struct ks_error why;
    if (ensure_worker(search, err))
        return -1;
    tactic->status = KS_TACTIC_OK;
    if (!time_tactic(search, tactic, &why))
        return 0;
    if (ks_task_must_end(search->task, &why, err))
        return -1;
    bool refused = why.code == KS_E_UNSUPPORTED;
    tactic->time_ns = KS_NULL;
    tactic->status = refused                    ? KS_TACTIC_REFUSED
                     : why.code == KS_E_TIMEOUT ? KS_TACTIC_TOO_SLOW
                                                : KS_TACTIC_FAILED;
    if (!search->failures && (!refused || !*search->first_failure.message))
        search->first_failure = why;
    /* A worker that is still there after a timeout has declined in time. */
    if (!refused && !(why.code == KS_E_TIMEOUT && search->child->supervisor)) {
        search->failures += why.code != KS_E_NO_MEMORY; /* the next may need no workspace */
        ks_task_log(search->task, "tactic %s: %s", tactic->name, why.message);
        ks_child_stop(search->child); /* a GPU error outlives the call that caused it */
    }
    return ks_text_set(&tactic->reason, why.message, err);
}

static int settle_contenders(struct search *search, struct ks_error *err)
{
    struct ks_list *list = &search->run->tactics;
    struct ks_tactic *tactics = list->items, *contenders[MAX_CONTENDERS + 1];
    size_t count = 0;
    ks_list_sort(list, ks_tactics_by_time);
    for (size_t i = 0; i < list->count && tactics[i].status == KS_TACTIC_OK; i++) {
        bool close = (double)tactics[i].time_ns <= contender_margin * (double)tactics[0].time_ns;
        /* The library's pick ran first, on a cold device, and is what users compare with. */
        if (((close && i < MAX_CONTENDERS) || tactics[i].is_default) &&
            count < KS_COUNT(contenders))
            contenders[count++] = &tactics[i];
    }
    int64_t times_ns[KS_COUNT(contenders)][PASSES] = {{0}};
    for (size_t step = 0; count > 1 && step < PASSES * count; step++) {
        size_t pass = step / count, i = pass % 2 ? count - 1 - step % count : step % count;
        if (contenders[i]->status == KS_TACTIC_OK && try_tactic(search, contenders[i], err))
            return -1;
        times_ns[i][pass] = contenders[i]->time_ns;
    }
    for (size_t i = 0; count > 1 && i < count; i++)
        if (contenders[i]->status == KS_TACTIC_OK)
            contenders[i]->time_ns = ks_midmean_ns(&(struct ks_ints){times_ns[i], PASSES, PASSES});
    ks_list_sort(list, ks_tactics_by_time);
    return 0;
}

static int run_search(struct search *search, struct ks_error *err)
{
    struct ks_list *tactics = &search->run->tactics;
    if (ensure_worker(search, err))
        return -1;
    bool any_works = false;
    for (size_t i = 0; i < tactics->count && (any_works || search->failures < MAX_FAILURES); i++) {
        struct ks_tactic *tactic = ks_list_at(tactics, i);
        if (try_tactic(search, tactic, err))
            return -1;
        any_works |= tactic->status == KS_TACTIC_OK;
        ks_task_progress(search->task, 0, 0);
    }
    if (settle_contenders(search, err))
        return -1;
    for (size_t i = 0; i < tactics->count; i++) {
        struct ks_tactic *tactic = ks_list_at(tactics, i);
        tactic->chosen = false;
        tactic->fastest = i == 0 && tactic->status == KS_TACTIC_OK;
    }
    if (tactics->count && ((struct ks_tactic *)tactics->items)->fastest)
        return 0;
    if (!*search->first_failure.message)
        return ks_fail(err, KS_E_UNSUPPORTED, "the library offers no tactic");
    *err = search->first_failure;
    return -1;
}

static int search_anew(struct ks_run *run, struct ks_arm *arm, struct ks_child *worker,
                       json_t *cache, const char *key, struct ks_error *err)
{
    struct search search = {arm, arm->task, run, worker, .quickest_prepare_ns = KS_NULL};
    struct ks_error failure;
    int status = run_search(&search, &failure);
    if (status && failure.code != KS_E_UNSUPPORTED)
        ks_child_stop(worker);
    bool interrupted = status && failure.code == KS_E_INTERRUPTED;
    if (!interrupted &&
        ks_json_put(cache, key,
                    json_pack("{so so so}", "tactics", ks_list_to_json(&run->tactics),
                              "environment", json_copy(run->head.environment), "failure",
                              status ? ks_frame_from_error(&failure) : json_null()),
                    err))
        return -1;
    if (status)
        *err = failure;
    return status;
}

static int recall(struct ks_run *run, const json_t *outcome, struct ks_error *err)
{
    if (json_object_update(run->head.environment, json_object_get(outcome, "environment")))
        return ks_fail_memory(err);
    if (ks_list_from_json(&run->tactics, json_object_get(outcome, "tactics"), err))
        return -1;
    return ks_frame_check(json_object_get(outcome, "failure"), err);
}

int ks_search(struct ks_run *run, struct ks_arm *arm, struct ks_child *worker, json_t *cache,
              struct ks_error *err)
{
    json_auto_t *searched = json_copy(run->head.params);
    json_object_del(searched, "tactic");
    struct ks_buf key = KS_BUF(KS_FRAME_MAX_BYTES);
    ks_buf_printf(&key, "%s on %s ", arm->workload->name, arm->seat->device->name);
    ks_json_write(&key, searched, JSON_COMPACT | JSON_SORT_KEYS);
    int status = ks_buf_check(&key, "the parameters", err);
    if (!status) {
        const json_t *outcome = json_object_get(cache, key.data);
        status = outcome ? recall(run, outcome, err)
                         : search_anew(run, arm, worker, cache, key.data, err);
    }
    ks_buf_free(&key);
    return status;
}

const struct ks_tactic *ks_search_choose(struct ks_run *run, struct ks_error *err)
{
    const char *wanted = ks_json_text(run->head.params, "tactic");
    struct ks_hint hint = {.given = wanted ? wanted : "fastest"};
    ks_hint_offer(&hint, "fastest");
    ks_hint_offer(&hint, "default");
    for (size_t i = 0; i < run->tactics.count; i++) {
        struct ks_tactic *tactic = ks_list_at(&run->tactics, i);
        ks_hint_offer(&hint, tactic->name);
        if (!ks_text_is(hint.given, tactic->name) &&
            !(ks_text_is(hint.given, "fastest") && tactic->fastest) &&
            !(ks_text_is(hint.given, "default") && tactic->is_default))
            continue;
        /* One that was too slow for the search may still be asked for. */
        if (tactic->status == KS_TACTIC_OK || tactic->status == KS_TACTIC_TOO_SLOW) {
            tactic->chosen = true;
            return tactic;
        }
        ks_error_set(err, tactic->status == KS_TACTIC_REFUSED ? KS_E_UNSUPPORTED : KS_E_FAILED,
                     "tactic %s: %s", tactic->name, tactic->reason);
        return NULL;
    }
    ks_hint_error(&hint, "tactic", err);
    err->code = KS_E_UNSUPPORTED;
    return NULL;
}
