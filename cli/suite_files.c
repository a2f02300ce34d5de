#include "cli/suite_files.h"

#include "analysis/pair.h"
#include "api/pivot.h"
#include "cli/draft.h"
#include "core/device.h"
#include "core/text.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define INDEX "index.suite"
#define QUICK "quick/"
#define ENDING ".json"

enum { MAX_FILE_BYTES = 1 << 20, MAX_TEXT = 1024 };

/* A job's entry has the rows from "needs" on; for the suite, they are its jobs' defaults. */
static const struct ks_param index_fields[] = {
    {"name", KS_P_TEXT, .min = 1, .max = 64},
    {"summary", KS_P_TEXT, .max = MAX_TEXT},
    {"jobs", KS_P_OBJECT, .min = 0},
    {"overview", KS_P_LIST, .min = 0},
    {"needs", KS_P_TEXT, .max = MAX_TEXT},
    {"on", KS_P_LIST, .min = 0},
    {"alternatives", KS_P_LIST, .min = 0},
    {"tables", KS_P_LIST, .min = 0},
    {"group", KS_P_CHOICE, .choices = ks_grouping_names},
    {"title", KS_P_TEXT, .max = MAX_TEXT},
    {0},
};
static const struct ks_param *const entry_fields = &index_fields[4];
static const struct ks_param alternative_fields[] = {
    {"on", KS_P_LIST, .min = 0},
    {"note", KS_P_TEXT, .max = MAX_TEXT},
    {"workload", KS_P_TEXT, .min = 1, .max = 64},
    {"params", KS_P_OBJECT, .min = 0},
    {"sweep", KS_P_OBJECT, .min = 0},
    {"compare", KS_P_LIST, .min = 0},
    {"tables", KS_P_LIST, .min = 0},
    {0},
};

static int check(json_t *object, const struct ks_param *fields, struct ks_error *err)
{
    const char *key;
    json_t *value;
    if (!json_is_object(object))
        return ks_fail(err, KS_E_INVALID, "expected an object, not %s", ks_json_type_name(object));
    json_object_foreach (object, key, value) {
        json_auto_t *checked = NULL;
        const struct ks_param *field = ks_param_find(fields, key, "field", err);
        if (!field || ks_param_check(&checked, field, value, key, err))
            return -1;
        for (size_t i = 0; i < json_array_size(value) && !ks_text_is(key, "compare"); i++) {
            json_t *item = json_array_get(value, i);
            const char *kind = json_is_string(item) ? json_string_value(item) : "";
            if (ks_text_is(key, "on") ? ks_text_choose(ks_device_kind_names, kind, "kind", err) < 0
                : ks_text_is(key, "alternatives") ? check(item, alternative_fields, err)
                                                  : check(item, KS_TABLE_OPTIONS, err))
                return ks_fail(err, KS_E_INVALID, "%s[%zu]: %s", key, i, err->message);
        }
    }
    return 0;
}

static json_t *job_file(const struct ks_suite *suite, const char *name, bool quick)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s%s" ENDING, quick ? QUICK : "", name);
    return json_object_get(suite->files, path);
}

static int parse(json_t **out, const json_t *text, const char *what, struct ks_error *err)
{
    return ks_json_parse(out, json_string_value(text), json_string_length(text), what, err);
}

static int read_index(struct ks_suite *suite, const char *name, struct ks_error *err)
{
    const json_t *text = json_object_get(suite->files, INDEX);
    if (text ? parse(&suite->index, text, INDEX, err)
             : ks_json_parse(&suite->index, "{}", 2, "", err))
        return -1;
    if (check(suite->index, index_fields, err))
        return ks_fail(err, KS_E_INVALID, INDEX ": %s", err->message);
    const char *job;
    json_t *entry;
    json_object_foreach (json_object_get(suite->index, "jobs"), job, entry)
        if (check(entry, entry_fields, err))
            return ks_fail(err, KS_E_INVALID, INDEX ": jobs.%s: %s", job, err->message);
    if (json_object_get(suite->index, "name"))
        return 0;
    char valid[NAME_MAX + 1];
    snprintf(valid, sizeof valid, "%s", name);
    ks_text_make_utf8(valid);
    return ks_json_put(suite->index, "name", json_string(valid), err);
}

static int is_part(const struct dirent *entry)
{
    return *entry->d_name != '.' &&
           (ks_text_is(strrchr(entry->d_name, '.'), ENDING) || ks_text_is(entry->d_name, INDEX));
}

static int read_file(json_t *files, const char *folder, const char *within, const char *name,
                     struct ks_error *err)
{
    char path[PATH_MAX + 2 * NAME_MAX];
    struct ks_buf text = KS_BUF(MAX_FILE_BYTES);
    snprintf(path, sizeof path, "%s/%s%s", folder, within, name);
    int status = ks_buf_read_file(&text, path, err);
    if (!status && !(ks_text_is_utf8(name) && ks_text_is_utf8(ks_buf_text(&text))))
        status = ks_fail(err, KS_E_INVALID, "%s is not valid UTF-8", path);
    if (!status)
        status =
            ks_json_put(files, path + strlen(folder) + 1, json_string(ks_buf_text(&text)), err);
    ks_buf_free(&text);
    return status;
}

static int read_folder(json_t *files, const char *folder, const char *within, struct ks_error *err)
{
    char path[PATH_MAX + sizeof QUICK];
    struct dirent **entries;
    snprintf(path, sizeof path, "%s/%s", folder, within);
    int count = scandir(path, &entries, is_part, alphasort), status = 0;
    if (count < 0 && *within && errno == ENOENT)
        return 0;
    if (count < 0)
        return ks_fail(err, KS_E_INVALID, "cannot read the folder %s: %s%s", folder,
                       strerror(errno), errno == ENOTDIR ? "; submit runs a single file" : "");
    if (count > KS_MAX_SUITE_JOBS)
        status = ks_fail(err, KS_E_INVALID, "%s holds more than %d jobs", path, KS_MAX_SUITE_JOBS);
    for (int i = 0; i < count; i++) {
        status = status ? status : read_file(files, folder, within, entries[i]->d_name, err);
        free(entries[i]);
    }
    free(entries);
    return status;
}

json_t *ks_suite_names(void)
{
    json_t *names = json_array();
    for (const struct ks_shipped_file *file = ks_shipped_files; file->path; file++)
        if (ks_text_is(strchr(file->path, '/'), "/" INDEX))
            json_array_append_new(names, json_stringn(file->path, strcspn(file->path, "/")));
    return names;
}

int ks_suite_open(struct ks_suite *suite, const char *name, struct ks_error *err)
{
    *suite = (struct ks_suite){.files = json_object()};
    size_t length = strlen(name);
    for (const struct ks_shipped_file *file = ks_shipped_files; file->path; file++)
        if (!strchr(name, '/') && ks_text_starts(file->path, name) && file->path[length] == '/' &&
            ks_json_put(suite->files, file->path + length + 1, json_string(file->text), err))
            return -1;
    if (json_object_size(suite->files))
        return read_index(suite, name, err);
    if (!strchr(name, '/') && access(name, F_OK)) {
        json_auto_t *names = ks_suite_names();
        struct ks_hint hint = {.given = name};
        for (size_t i = 0; i < json_array_size(names); i++)
            ks_hint_offer(&hint, json_string_value(json_array_get(names, i)));
        return ks_hint_fail(&hint, "suite", err);
    }
    char whole[PATH_MAX];
    if (read_folder(suite->files, name, "", err) || read_folder(suite->files, name, QUICK, err))
        return -1;
    return read_index(suite, realpath(name, whole) ? strrchr(whole, '/') + 1 : name, err);
}

void ks_suite_clear(struct ks_suite *suite)
{
    json_decref(suite->files);
    json_decref(suite->index);
}

static int add_step(json_t *steps, const struct ks_suite *suite, const char *name, bool quick,
                    struct ks_error *err)
{
    const json_t *text = job_file(suite, name, quick);
    if (!text)
        return 0;
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s%s" ENDING, quick ? QUICK : "", name);
    json_auto_t *request = NULL, *step = json_pack("{ss s[]}", "name", name, "notes");
    if (parse(&request, text, path, err))
        return -1;
    if (!ks_json_text(request, "workload"))
        return ks_fail(err, KS_E_INVALID, "%s is no job, since it names no \"workload\"", path);
    const json_t *entry = json_object_get(json_object_get(suite->index, "jobs"), name);
    if (ks_params_copy(step, suite->index, entry_fields, err) ||
        ks_params_copy(step, entry, entry_fields, err) ||
        ks_json_put(step, "request", json_incref(request), err))
        return -1;
    return ks_json_push(steps, json_incref(step), err);
}

int ks_suite_steps(json_t *steps, const struct ks_suite *suite, bool quick, struct ks_error *err)
{
    json_t *listed = json_object_get(suite->index, "jobs"), *ignored;
    const char *key;
    json_object_foreach (listed, key, ignored)
        if (add_step(steps, suite, key, quick, err))
            return -1;
    json_object_foreach (suite->files, key, ignored) {
        if (ks_text_starts(key, QUICK) != quick || !ks_text_is(strrchr(key, '.'), ENDING))
            continue;
        char name[NAME_MAX + 1];
        const char *file = key + (quick ? strlen(QUICK) : 0);
        snprintf(name, sizeof name, "%.*s", (int)(strlen(file) - strlen(ENDING)), file);
        if (!json_object_get(listed, name) && add_step(steps, suite, name, quick, err))
            return -1;
    }
    if (json_array_size(steps))
        return 0;
    return ks_fail(err, KS_E_INVALID, "the suite %s has no jobs%s; each is a " ENDING " file there",
                   ks_json_text(suite->index, "name"), quick ? " in its folder " QUICK : "");
}

static int write_file(char *path, const json_t *text, struct ks_error *err)
{
    for (char *slash = path; (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        (void)mkdir(path, 0777); /* opening the file says what is wrong */
        *slash = '/';
    }
    struct ks_draft draft;
    if (ks_draft_open(&draft, path, err))
        return -1;
    return ks_draft_close(
        &draft, ks_draft_write(json_string_value(text), json_string_length(text), &draft, err),
        err);
}

int ks_suite_write(const struct ks_suite *suite, const char *folder, struct ks_error *err)
{
    char path[PATH_MAX];
    const char *name;
    json_t *text;
    for (int writes = 0; writes < 2; writes++)
        json_object_foreach (suite->files, name, text) {
            if (snprintf(path, sizeof path, "%s/%s", folder, name) >= (int)sizeof path)
                return ks_fail(err, KS_E_INVALID, "the folder's name is too long");
            if (!writes && !access(path, F_OK))
                return ks_fail(err, KS_E_INVALID, "%s exists already; name another folder", path);
            if (writes && write_file(path, text, err))
                return -1;
        }
    return 0;
}
