/* The ids in an alert's evidence and in its link, which are known by their keys. */
#include "core/text.h"
#include "storage/copy/plan.h"

#include <ctype.h>
#include <stdlib.h>

enum { MAX_PATH_BYTES = 1 << 16 };
static const char run_keys[] = "run base test peer_run typical_run";

static int map_number(const struct ks_copy_pass *pass, json_t *value, const char *table,
                      struct ks_error *err)
{
    int64_t id;
    if (!json_is_integer(value))
        return 0;
    if (ks_copy_map(&id, NULL, pass, table, json_integer_value(value), err))
        return -1;
    json_integer_set(value, ks_max(id, 0));
    return 0;
}

int ks_copy_map_path(const struct ks_copy_pass *pass, json_t *object, const char *key,
                     struct ks_error *err)
{
    const char *text = ks_json_text(object, key);
    struct ks_buf out = KS_BUF(MAX_PATH_BYTES);
    int status = 0;
    if (!text)
        return 0;
    for (size_t length; *text && !status; text += length) {
        length = 1 + strcspn(text + 1, "?&");
        const char *value = memchr(text, '=', length);
        char *end = NULL;
        int64_t id = value && isdigit((unsigned char)value[1]) ? strtoll(value + 1, &end, 10) : 0;
        if (end != text + length ||
            !(ks_text_starts(text + 1, "run=") || ks_text_starts(text + 1, "base=") ||
              ks_text_starts(text + 1, "test="))) {
            ks_buf_add(&out, text, length);
            continue;
        }
        status = ks_copy_map(&id, NULL, pass, "runs", id, err);
        ks_buf_printf(&out, "%.*s=%lld", (int)(value - text), text, (long long)ks_max(id, 0));
    }
    bool failed = status || ks_buf_check(&out, key, err) ||
                  ks_json_put(object, key, json_string(ks_buf_text(&out)), err);
    ks_buf_free(&out);
    return -failed;
}

/* jansson has limited the depth. Users name what is in params, labels and environments. */
static int map_tree(const struct ks_copy_pass *pass, json_t *tree, struct ks_error *err)
{
    const char *key;
    json_t *value, *item;
    size_t i;
    json_array_foreach (tree, i, item)
        if (map_tree(pass, item, err))
            return -1;
    json_object_foreach (tree, key, value) {
        int status = 0;
        if (ks_copy_lists(run_keys, key))
            status = map_number(pass, value, "runs", err);
        else if (ks_copy_lists("job node", key))
            status = map_number(pass, value, ks_text_is(key, "job") ? "jobs" : "nodes", err);
        else if (ks_copy_lists("compare comparison", key))
            status = ks_copy_map_path(pass, tree, key, err);
        else if (ks_text_is(key, "where"))
            status = ks_copy_map_member(pass, tree, key, err);
        else if (ks_text_is(key, "runs"))
            for (i = 0; i < json_array_size(value) && !status; i++)
                status = map_number(pass, json_array_get(value, i), "runs", err);
        else if (!ks_copy_lists("params labels environment setup split", key))
            status = map_tree(pass, value, err);
        if (status)
            return -1;
    }
    return 0;
}

int ks_copy_map_evidence(const struct ks_copy_row *row, json_t *evidence, struct ks_error *err)
{
    const char *kind = ks_json_text(row->values, "kind");
    const char *about = ks_text_is(kind, "silent_node")        ? "nodes"
                        : ks_text_is(kind, "failing_schedule") ? "schedules"
                                                               : NULL;
    if (about && map_number(row->pass, json_object_get(evidence, "id"), about, err))
        return -1;
    return map_tree(row->pass, evidence, err);
}
