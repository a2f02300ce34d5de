/* Finds the files of recipes, and the paths that the operator gives them. */
#include "core/recipe.h"

#include "core/program.h"
#include "core/text.h"

#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_FILE_BYTES = 1 << 20, MAX_FILES = 1024 };

static int load_file(json_t *recipes, const char *path, json_t *places, struct ks_error *err)
{
    struct ks_buf file = KS_BUF(MAX_FILE_BYTES);
    json_auto_t *given = NULL;
    bool failed = ks_buf_read_file(&file, path, err) ||
                  ks_json_parse(&given, ks_buf_text(&file), file.size, path, err);
    ks_buf_free(&file);
    if (failed)
        return -1;
    if (!json_is_object(given))
        return ks_fail(err, KS_E_INVALID, "%s must hold an object of recipes by name, not %s", path,
                       ks_json_type_name(given));
    const char *name;
    json_t *entry;
    json_object_foreach (given, name, entry) {
        json_auto_t *recipe = NULL, *checked = NULL;
        if (json_object_get(recipes, name))
            return ks_fail(err, KS_E_INVALID,
                           "%s: an earlier file has a recipe \"%.64s\" too; rename one", path,
                           name);
        if (ks_param_parse(&checked, ks_recipe_workload.params, name, "its name", err) ||
            ks_recipe_read(&recipe, entry, err) ||
            ks_json_put(recipe, "places", json_incref(places), err) ||
            ks_json_put(recipes, name, json_incref(recipe), err))
            return ks_fail(err, err->code, "%s, recipe \"%.64s\": %s", path, name, err->message);
    }
    return 0;
}

static int is_json(const struct dirent *entry)
{
    return *entry->d_name != '.' && ks_text_is(strrchr(entry->d_name, '.'), ".json");
}

static int load(json_t *recipes, const char *path, json_t *places, struct ks_error *err)
{
    struct stat about;
    if (stat(path, &about) || !S_ISDIR(about.st_mode))
        return load_file(recipes, path, places, err);
    struct dirent **entries;
    int count = scandir(path, &entries, is_json, alphasort), status = 0;
    if (count < 0)
        return ks_fail(err, KS_E_INVALID, "cannot read the folder %s: %s", path, strerror(errno));
    if (!count || count > MAX_FILES)
        status = ks_fail(err, KS_E_INVALID,
                         "the folder %s must hold 1 to %d .json files of recipes", path, MAX_FILES);
    for (int i = 0; i < count; i++) {
        char file[PATH_MAX + NAME_MAX + 1];
        snprintf(file, sizeof file, "%s/%s", path, entries[i]->d_name);
        status = status ? status : load_file(recipes, file, places, err);
        free(entries[i]);
    }
    free(entries);
    return status;
}

/* Steps through a list that commas separate. NULL at its end. */
static char *next_item(char item[PATH_MAX], const char **list)
{
    *list += strspn(*list, ", ");
    int size = (int)strcspn(*list, ",");
    snprintf(item, PATH_MAX, "%.*s", size, *list);
    *list += size;
    return size ? ks_text_trim(item) : NULL;
}

static int read_places(json_t *places, const char *list, struct ks_error *err)
{
    char item[PATH_MAX];
    for (char *path; list && (path = next_item(item, &list));) {
        const char *name = strsep(&path, "=");
        if (!ks_text_starts(path, "/"))
            return ks_fail(err, KS_E_INVALID,
                           "recipe_paths: \"%.80s\" is not as in NAME=/absolute/path", name);
        if (ks_json_put(places, name, json_string(path), err))
            return -1;
    }
    return 0;
}

int ks_recipes_load(json_t **out, const json_t *settings, struct ks_error *err)
{
    const char *list = ks_json_text(settings, "recipes"),
               *python = ks_json_text(settings, "python");
    json_auto_t *recipes = json_object(),
                *places = json_pack("{ss}", "python", python ? python : "python3");
    if (read_places(places, ks_json_text(settings, "recipe_paths"), err))
        return -1;
    bool one = list && !access(list, F_OK); /* whose name may hold a comma */
    if (one && load(recipes, list, places, err))
        return -1;
    char item[PATH_MAX];
    for (const char *path; list && !one && (path = next_item(item, &list));)
        if (load(recipes, path, places, err))
            return -1;
    *out = json_incref(recipes);
    return 0;
}
