#include "cli/side.h"

#include "api/routes.h"
#include "cli/import.h"
#include "core/clock.h"
#include "core/text.h"
#include "daemon/log.h"

#include <ctype.h>
#include <errno.h>
#include <glob.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { MAX_FILES = 4096 /* as many as the worker takes */, CHUNK_BYTES = 1 << 16 };

const struct ks_param ks_side_options[] = {
    {"label", KS_P_LIST,
     .help = "KEY=VALUE: a label for files' runs. This and the next eight may begin with base: or "
             "test:"},
    {"param", KS_P_LIST, .help = "KEY=VALUE: a parameter that the files do not state"},
    {"env", KS_P_LIST, .help = "KEY=VALUE: the same for the environment, such as driver=580"},
    {"device", KS_P_LIST, .help = "The GPU's model, for files that name none"},
    {"iterations", KS_P_LIST, .help = "How many a capture without iteration marks holds"},
    {"columns", KS_P_LIST, .help = "Of a wide table: the key whose values head its columns"},
    {"value", KS_P_LIST, .help = "Of a wide table: what its cells hold, such as latency_ms"},
    {"row_keys", KS_P_LIST, .help = "Of a wide table: the keys that its leading columns hold"},
    {"decimal", KS_P_LIST, .help = "A table's decimal mark, point or comma"},
    {0},
};

bool ks_word_is_path(const char *word)
{
    int64_t id;
    struct stat about;
    size_t key = strcspn(word, "=");
    if (*word == '@' && !word[key]) /* a baseline, unless there is such a file */
        return !stat(word, &about);
    if (!word[key])
        return *word && !ks_text_int(word, &id);
    /* No key begins as a path does. Otherwise it takes a file that exists, and more of a path than
     * a selector that happens to be a file's name, as in lr=0.1/trace.json or batch=8.csv. */
    const char *dot = strrchr(word, '.');
    bool ending = dot && dot > word + key && isalpha((unsigned char)dot[1]);
    return memchr(word, '/', key) || ((ending || strchr(word, '/')) && !stat(word, &about));
}

static int add_value(json_t *given, const char *option, const char *value, struct ks_error *err)
{
    char flag[32], name[32], scratch[KS_SCALAR_SIZE];
    struct ks_error no_keys;
    json_auto_t *key = NULL, *full = NULL, *checked = NULL;
    bool rows = ks_text_is(option, "row_keys"); /* --rows is the report's */
    snprintf(flag, sizeof flag, "--%s", rows ? "row-keys" : option);
    snprintf(name, sizeof name, "%s.KEY", option);
    const struct ks_param *param = ks_param_find(ks_import_query, name, "", &no_keys);
    if (param && ks_split_pair(&key, &value, value, flag, err))
        return -1;
    param = param ? param : ks_param_find(ks_import_query, rows ? "rows" : option, "option", err);
    if (!param || ks_param_parse(&checked, param, value, flag, err))
        return -1;
    full = key ? json_sprintf("%s.%s", option, json_string_value(key)) : json_string(param->name);
    return ks_json_put(given, json_string_value(full),
                       json_string(ks_json_scalar(checked, scratch)), err);
}

/* A value for this side beats one for both. */
static int add_values(json_t *given, const json_t *options, size_t side, struct ks_error *err)
{
    static const char *const prefixes[] = {"base:", "test:"};
    for (int own = 0; own < 2; own++)
        for (const struct ks_param *option = ks_side_options; option->name; option++) {
            const json_t *values = json_object_get(options, option->name);
            for (size_t i = 0; i < json_array_size(values); i++) {
                const char *value = json_string_value(json_array_get(values, i));
                if (ks_text_starts(value, prefixes[side]) == own &&
                    !ks_text_starts(value, prefixes[!side]) &&
                    add_value(given, option->name, value + (own ? strlen(prefixes[side]) : 0), err))
                    return -1;
            }
        }
    return 0;
}

static int add_path(json_t *paths, const char *path, struct ks_error *err)
{
    if (json_array_size(paths) == MAX_FILES)
        return ks_fail(err, KS_E_TOO_LARGE, "a side has more than the limit of %d files",
                       MAX_FILES);
    return ks_json_push(paths, json_string_nocheck(path), err);
}

/* The plain files that match, in the order of their names. */
static int add_matches(json_t *paths, const char *pattern, struct ks_error *err)
{
    glob_t found = {0};
    struct stat about;
    int status = 0;
    glob(pattern, 0, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc && !status; i++)
        if (!stat(found.gl_pathv[i], &about) && S_ISREG(about.st_mode))
            status = add_path(paths, found.gl_pathv[i], err);
    globfree(&found);
    return status;
}

static int add_folder(json_t *paths, const char *folder, struct ks_error *err)
{
    struct ks_buf pattern = KS_BUF(3 * PATH_MAX);
    for (const char *c = folder; *c; c++)
        ks_buf_printf(&pattern, "%s%c", strchr("*?[\\", *c) ? "\\" : "", *c);
    ks_buf_puts(&pattern, folder[strlen(folder) - 1] == '/' ? "*" : "/*");
    bool failed = ks_buf_check(&pattern, "the path", err) || add_matches(paths, pattern.data, err);
    ks_buf_free(&pattern);
    return failed ? -1 : 0;
}

static int add_item(json_t *paths, const char *item, struct ks_error *err)
{
    struct stat about;
    size_t before = json_array_size(paths);
    int missing = stat(item, &about) ? errno : 0;
    if (ks_text_is(item, "-") || (!missing && !S_ISDIR(about.st_mode)))
        return add_path(paths, item, err);
    if (missing ? add_matches(paths, item, err) : add_folder(paths, item, err))
        return -1;
    if (json_array_size(paths) > before)
        return 0;
    if (!missing)
        return ks_fail(err, KS_E_INVALID, "%s: the folder holds no file that can be read", item);
    if (missing != ENOENT)
        return ks_fail(err, KS_E_NOT_FOUND, "cannot open %s: %s", item, strerror(missing));
    return ks_fail(err, KS_E_NOT_FOUND,
                   "%s: no such file or folder. Give paths, or else run ids, selectors of the "
                   "form key=value or a job's id",
                   item);
}

/* A comma separates paths, unless the whole word is one. */
static int add_word(json_t *paths, const char *word, struct ks_error *err)
{
    struct stat about;
    const char *separators = stat(word, &about) ? "," : "";
    for (bool more = true; more;) {
        size_t length = strcspn(word, separators);
        json_auto_t *item = json_stringn(word, length);
        if (!length)
            return ks_fail(err, KS_E_INVALID, "a list of files holds an empty path");
        if (item ? add_item(paths, json_string_value(item), err) : ks_fail_memory(err))
            return -1;
        more = word[length];
        word += length + more;
    }
    return 0;
}

int ks_side_open(struct ks_side *side, const struct ks_command *command, size_t number,
                 struct ks_error *err)
{
    *side = (struct ks_side){json_array(), json_object(), .files = NULL};
    if (add_values(side->given, command->options, number, err) ||
        add_word(side->paths, ks_command_word(command, number), err))
        return -1;
    side->files = calloc(json_array_size(side->paths), sizeof *side->files);
    if (!side->files)
        return ks_fail_memory(err);
    while (side->count < json_array_size(side->paths)) {
        const char *path = json_string_value(json_array_get(side->paths, side->count));
        if (ks_outgoing_prepare(&side->files[side->count++], path, err))
            return -1;
    }
    return ks_outgoing_name(side->files, side->count, err);
}

/* The upload keeps its own failure for ks_upload_take; this one is a file's. */
static int send_form(struct ks_upload *upload, struct ks_side *side, const char *boundary,
                     struct ks_error *err)
{
    char chunk[CHUNK_BYTES];
    for (struct ks_outgoing *file = side->files; file < side->files + side->count; file++) {
        size_t size = (size_t)snprintf(chunk, sizeof chunk,
                                       "\r\n--%s\r\nContent-Disposition: form-data; "
                                       "filename=\"%s\"\r\n\r\n",
                                       boundary, file->name);
        while (size && !ks_upload_add(upload, chunk, size))
            if (ks_outgoing_read(&size, file, chunk, sizeof chunk, err))
                return -1;
    }
    (void)ks_upload_add(upload, chunk,
                        (size_t)snprintf(chunk, sizeof chunk, "\r\n--%s--\r\n", boundary));
    return 0;
}

int ks_side_read(struct ks_side *side, struct ks_imports *imports, struct ks_error *err)
{
    char boundary[KS_UUID_SIZE], type[KS_UUID_SIZE + 32];
    struct ks_upload *upload = NULL;
    if (ks_uuid_new(boundary, err))
        return -1;
    snprintf(type, sizeof type, "multipart/form-data; boundary=%s", boundary);
    int64_t size = 0;
    for (size_t i = 0; i < side->count; i++)
        size += ks_min(side->files[i].size, INT64_MAX / MAX_FILES);
    bool failed = ks_upload_begin(&upload, imports, size, type, side->given, err) ||
                  send_form(upload, side, boundary, err) ||
                  ks_upload_take(&side->haul, upload, err);
    ks_upload_free(upload);
    if (failed)
        return ks_import_name_path(side->files, side->count, err);
    for (size_t i = 0; i < json_array_size(side->haul.warnings); i++) {
        const char *warning = json_string_value(json_array_get(side->haul.warnings, i));
        fputs("kernscope: warning: ", stderr);
        ks_log_inert(warning ? warning : "");
    }
    return 0;
}

void ks_side_clear(struct ks_side *side)
{
    while (side->count)
        ks_outgoing_close(&side->files[--side->count]);
    free(side->files);
    json_decref(side->paths);
    json_decref(side->given);
    ks_haul_clear(&side->haul);
    *side = (struct ks_side){0};
}
