#include "analysis/report/fleet.h"
#include "api/routes/fleet.h"
#include "cli/client.h"
#include "core/text.h"

/* In the order of enum ks_format. */
static const char *const formats[] = {"text", "md", "csv", NULL};
enum { PAGE = 1000, TEXT_ROWS = 20 };

static const struct ks_param options[] = {
    {"format", KS_P_CHOICE, "text", "How to print it", .choices = formats},
    {"limit", KS_P_INT, NULL, "GPUs in the ranking: by default 20, but all in CSV and JSON",
     .min = 1, .max = 1e6},
    {0},
};

/* The first page, with the items of as many more as make up the limit. */
static int fetch(json_t **out, const struct ks_command *command, json_t *query, int64_t limit,
                 struct ks_error *err)
{
    for (int64_t left = limit; left > 0; left -= PAGE) {
        json_auto_t *page = NULL;
        if (ks_json_put(query, "limit", json_integer(ks_min(left, PAGE)), err) ||
            ks_client_call(&page, command, (struct ks_call){"/fleet", .query = query}, err))
            return -1;
        json_t *next = json_object_get(page, "next");
        if (!*out)
            *out = json_incref(page);
        else if (json_array_extend(json_object_get(*out, "items"),
                                   json_object_get(page, "items")) ||
                 json_object_set(*out, "next", next))
            return ks_fail_memory(err);
        if (!json_is_string(next))
            break;
        if (ks_json_put(query, "cursor", json_incref(next), err))
            return -1;
    }
    return 0;
}

static int run(const struct ks_command *command, struct ks_error *err)
{
    json_auto_t *query = json_pack("{ss*}", "where", ks_command_word(command, 0)), *fleet = NULL;
    if (ks_params_complete(command->options, options, err) ||
        ks_params_copy(query, command->options, KS_FLEET_OPTIONS, err))
        return -1;
    int format = ks_text_index(formats, ks_json_text(command->options, "format"));
    int64_t limit = ks_json_int(command->options, "limit");
    if (limit == KS_NULL)
        limit = command->json || format == KS_FORMAT_CSV ? INT32_MAX : TEXT_ROWS;
    if (fetch(&fleet, command, query, limit, err))
        return -1;
    if (command->json)
        return ks_print_json(fleet, err);
    struct ks_buf out = KS_REPORT_BUFFER;
    ks_report_fleet(&out, (enum ks_format)format, ks_guard_of(command->options), fleet);
    return ks_print(&out, err);
}

const struct ks_verb ks_fleet_verb = {"fleet",
                                      "[SELECTOR] [OPTION...]",
                                      "Rank GPUs against their peers, and name the slow ones",
                                      {KS_FLEET_OPTIONS, options, ks_client_options},
                                      0,
                                      1,
                                      run};
