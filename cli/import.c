#include "cli/import.h"

#include "api/routes.h"
#include "cli/import_view.h"
#include "core/text.h"

#include <stdlib.h>
#include <string.h>

static const struct ks_param pair_options[] = {
    {"label", KS_P_LIST, .help = "KEY=VALUE: a label for the runs"},
    {"param", KS_P_LIST, .help = "KEY=VALUE: a parameter that the file does not state"},
    {"env", KS_P_LIST, .help = "KEY=VALUE: the same for the environment, such as driver=580"},
    {0},
};
static const struct ks_param own_options[] = {
    {"separate", KS_P_BOOL, .help = "Send each file alone, so that none are merged into one run"},
    {0},
};

static int build_query(json_t *query, const struct ks_command *command, struct ks_error *err)
{
    for (const struct ks_param *option = pair_options; option->name; option++) {
        const json_t *pairs = json_object_get(command->options, option->name);
        char flag[16];
        snprintf(flag, sizeof flag, "--%s", option->name);
        for (size_t i = 0; i < json_array_size(pairs); i++) {
            json_auto_t *key = NULL, *name = NULL;
            const char *value;
            if (ks_split_pair(&key, &value, json_string_value(json_array_get(pairs, i)), flag, err))
                return -1;
            name = json_sprintf("%s.%s", option->name, json_string_value(key));
            if (ks_json_put(query, json_string_value(name), json_string(value), err))
                return -1;
        }
    }
    return ks_params_copy(query, command->options, KS_IMPORT_OPTIONS, err);
}

int ks_import_name_path(const struct ks_outgoing *files, size_t count, struct ks_error *err)
{
    for (const struct ks_outgoing *file = files; file < files + count; file++) {
        size_t length = strlen(file->name);
        if (ks_text_starts(err->message, file->name) && err->message[length] == ':')
            return ks_fail(err, err->code, "%s%s", file->path, err->message + length);
    }
    return count > 1 || ks_text_starts(err->message, files->path)
               ? -1
               : ks_fail(err, err->code, "%s: %s", files->path, err->message);
}

/* One request. `all` gathers the replies. */
static int send_files(json_t *all, const struct ks_command *command, json_t *query,
                      struct ks_outgoing *files, size_t count, struct ks_error *err)
{
    json_auto_t *reply = NULL, *named = json_copy(query);
    if (count == 1 && !files->own && !json_object_get(named, "name") &&
        ks_json_put(named, "name", json_string(files->name), err))
        return -1;
    if (ks_client_upload(&reply, command, (struct ks_call){"/imports", .query = named}, files,
                         count, err))
        return ks_import_name_path(files, count, err);
    const char *key;
    json_t *list;
    json_object_foreach (all, key, list)
        if (json_array_extend(list, json_object_get(reply, key)))
            return ks_fail(err, KS_E_FAILED, "the daemon's reply holds no %s", key);
    return command->json ? 0 : ks_import_report(command, files, count, reply, err);
}

/* Moves the files from other tools next to the first, and counts them. Each kind keeps its order.
 */
static size_t gather(struct ks_outgoing *files, size_t count)
{
    size_t gathered = 0;
    for (size_t i = 0; i < count; i++) {
        struct ks_outgoing file = files[i];
        if (file.own)
            continue;
        memmove(files + gathered + 1, files + gathered, (i - gathered) * sizeof file);
        files[gathered++] = file;
    }
    return gathered;
}

/* It stops at a file that cannot be read, and before any that might be of one run with it. */
static int import_files(json_t *all, struct ks_outgoing *files, const struct ks_command *command,
                        struct ks_error *err)
{
    json_auto_t *query = json_object();
    if (build_query(query, command, err))
        return -1;
    bool separate = json_is_true(json_object_get(command->options, "separate"));
    size_t count = json_array_size(command->words), ready = 0;
    if (count > 1 && json_object_get(query, "name"))
        return ks_fail(err, KS_E_INVALID, "--name is for one file, and there are %zu", count);
    struct ks_error unread;
    while (ready < count &&
           !ks_outgoing_prepare(&files[ready], ks_command_word(command, ready), &unread))
        ready++;
    if (ks_outgoing_name(files, ready, err))
        return -1;
    for (size_t i = 0, sent; i < ready; i += sent) {
        bool alone = separate || files[i].own;
        if (!alone && ready < count)
            break;
        sent = alone ? 1 : gather(files + i, ready - i);
        if (send_files(all, command, query, files + i, sent, err))
            return -1;
    }
    if (ready < count)
        *err = unread;
    return ready < count ? -1 : 0;
}

static int run(const struct ks_command *command, struct ks_error *err)
{
    size_t count = json_array_size(command->words);
    struct ks_outgoing *files = calloc(count, sizeof *files);
    if (!files)
        return ks_fail_memory(err);
    json_auto_t *all = json_pack("{s[] s[]}", "runs", "warnings");
    int status = import_files(all, files, command, err);
    while (count)
        ks_outgoing_close(&files[--count]);
    free(files);
    return !status && command->json ? ks_print_json(all, err) : status;
}

const struct ks_verb ks_import_verb = {
    "import",
    "FILE... [OPTION...]",
    "Store runs from traces, engines' reports, result tables or run files",
    {pair_options, KS_IMPORT_OPTIONS, own_options, ks_client_options},
    1,
    SIZE_MAX,
    run};
