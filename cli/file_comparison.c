#include "cli/file_comparison.h"

#include "analysis/comparison.h"
#include "analysis/selection.h"
#include "cli/side.h"
#include "cli/trace_job.h"
#include "cli/verdicts.h"
#include "daemon/log.h"

#include <signal.h>
#include <stdlib.h>

struct files {
    struct ks_side sides[2];
    size_t count;                /* of sides that were named; with one, both select from it */
    const struct ks_run **by_id; /* from 1 */
    struct ks_selector where, selectors[2];
    struct ks_list heads[2]; /* shallow copies of those selected */
};

/* A word that can only be a path comes first, so that an error names it and not a sound selector.
 */
static int open_sides(struct files *files, const struct ks_command *command, struct ks_error *err)
{
    size_t first = !ks_word_is_path(ks_command_word(command, 0));
    for (size_t i = 0; i < files->count; i++)
        if (ks_side_open(&files->sides[i ^ first], command, i ^ first, err))
            return -1;
    if (files->count == 1 &&
        (!json_object_get(command->options, "base") || !json_object_get(command->options, "test")))
        return ks_fail(err, KS_E_INVALID,
                       "give a second file, or choose among this one's runs with --base KEY=VALUE "
                       "and --test KEY=VALUE");
    return 0;
}

/* A signal ends the worker and stays pending, so that it ends this process only afterwards. */
static int read_sides(struct files *files, const struct ks_command *command, struct ks_error *err)
{
    struct ks_settings settings;
    struct ks_imports *imports = NULL;
    int stop_fd;
    bool failed = ks_trace_load_settings(&settings, command, err);
    if (!failed) {
        ks_local_mask_endings(SIG_BLOCK, &stop_fd);
        failed = ks_imports_open_local(&imports, &settings, stop_fd, err);
    }
    for (size_t i = 0; i < files->count && !failed; i++)
        failed = ks_side_read(&files->sides[i], imports, err);
    ks_imports_free(imports);
    ks_local_mask_endings(SIG_UNBLOCK, NULL);
    ks_settings_clear(&settings);
    return failed ? -1 : 0;
}

/* As in a store, runs with one uuid are one run. */
static int number_runs(struct files *files, struct ks_error *err)
{
    json_auto_t *ids = json_object();
    size_t shared = 0;
    files->by_id = calloc(files->sides[0].haul.count + files->sides[1].haul.count + 1,
                          sizeof(struct ks_run *));
    if (!files->by_id)
        return ks_fail_memory(err);
    for (size_t side = 0; side < files->count; side++) {
        const struct ks_haul *haul = &files->sides[side].haul;
        int64_t earlier = (int64_t)json_object_size(ids);
        for (struct ks_run *run = haul->runs; run < haul->runs + haul->count; run++) {
            ks_list_free(&run->timeline);
            run->head.id = ks_json_int(ids, run->head.uuid);
            shared += run->head.id != KS_NULL && run->head.id <= earlier;
            if (run->head.id != KS_NULL)
                continue;
            run->head.id = (int64_t)json_object_size(ids) + 1;
            files->by_id[run->head.id] = run;
            if (ks_json_put(ids, run->head.uuid, json_integer(run->head.id), err))
                return -1;
        }
    }
    if (shared)
        ks_log("warning: both sides hold the very same run%s", shared > 1 ? "s" : "");
    return 0;
}

static int select_side(struct files *files, size_t side, const struct ks_command *command,
                       struct ks_error *err)
{
    size_t source = side < files->count ? side : 0, kept = 0;
    const struct ks_haul *haul = &files->sides[source].haul;
    struct ks_list *heads = &files->heads[side];
    for (size_t i = 0; i < haul->count; i++) {
        const struct ks_run_head *head = &files->by_id[haul->runs[i].head.id]->head;
        if (!ks_selector_matches(&files->where, head) ||
            !ks_selector_matches(&files->selectors[side], head))
            continue;
        struct ks_run_head *copy = ks_list_add(heads, err);
        if (!copy)
            return -1;
        *copy = *head;
    }
    if (!heads->count)
        return ks_fail(err, KS_E_NOT_FOUND,
                       "%s: none of the runs in %s is selected; check --%s and --where",
                       ks_side_names[side], ks_command_word(command, source), ks_side_names[side]);
    ks_list_sort(heads, ks_newest_first);
    struct ks_run_head *items = heads->items;
    for (size_t i = 0; i < heads->count; i++)
        if (!kept || items[i].id != items[kept - 1].id)
            items[kept++] = items[i];
    heads->count = kept;
    /* A side that holds one run names it, as an id would. */
    if (haul->count == 1 && !json_object_get(command->options, ks_side_names[side]))
        files->selectors[side].run_id = items->id;
    return 0;
}

static int compare(json_t **out, const struct files *files, const struct ks_command *command,
                   struct ks_error *err)
{
    struct ks_pairing pairing;
    bool failed =
        ks_pair_selections(&pairing, &files->heads[0], &files->selectors[0], &files->heads[1],
                           &files->selectors[1], ks_json_text(command->options, "on"), err);
    struct ks_question question = ks_verdict_question(command, pairing.count);
    question.selectors[0] = &files->selectors[0];
    question.selectors[1] = &files->selectors[1];
    struct ks_comparison comparison = {.question = &question, .pairing = &pairing};
    for (size_t i = 0; i < pairing.count && !failed; i++)
        failed = ks_comparison_add(&comparison, files->by_id[pairing.matches[i].base],
                                   files->by_id[pairing.matches[i].test], err);
    failed = failed || ks_comparison_to_json(out, &comparison, err);
    ks_comparison_clear(&comparison);
    ks_pairing_clear(&pairing);
    return failed ? -1 : 0;
}

static int refuse_baselines(const char *name, struct ks_error *err)
{
    return ks_fail(err, KS_E_INVALID,
                   "a comparison of files has no baselines, so it cannot find @%.80s; import the "
                   "file and compare on the daemon, or export the baseline's runs",
                   name);
}

static int read_selector(struct ks_selector *out, const char *text, const char *what,
                         struct ks_error *err)
{
    if (ks_selector_parse(out, text, what, err))
        return -1;
    return out->baseline_count ? refuse_baselines(out->baselines[0], err) : 0;
}

static int check_words(const struct ks_command *command, struct ks_error *err)
{
    const char *word;
    for (size_t i = 0; (word = ks_command_word(command, i)); i++)
        if (*word == '@' && !ks_word_is_path(word))
            return refuse_baselines(word + 1, err);
    return 0;
}

int ks_compare_files(json_t **out, const struct ks_command *command, struct ks_error *err)
{
    const json_t *options = command->options;
    struct files files = {.count = json_array_size(command->words),
                          .heads = {KS_LIST(ks_run_schema), KS_LIST(ks_run_schema)}};
    bool failed =
        check_words(command, err) ||
        read_selector(&files.where, ks_json_text(options, "where"), "--where", err) ||
        read_selector(&files.selectors[0], ks_json_text(options, "base"), "--base", err) ||
        read_selector(&files.selectors[1], ks_json_text(options, "test"), "--test", err) ||
        open_sides(&files, command, err) || read_sides(&files, command, err) ||
        number_runs(&files, err) || select_side(&files, 0, command, err) ||
        select_side(&files, 1, command, err) || compare(out, &files, command, err);
    for (size_t i = 0; i < KS_COUNT(files.sides); i++) {
        free(files.heads[i].items);
        ks_side_clear(&files.sides[i]);
    }
    free((void *)files.by_id);
    return failed ? -1 : 0;
}
