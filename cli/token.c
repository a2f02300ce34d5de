#include "cli/verb.h"
#include "cli/views.h"
#include "core/text.h"
#include "daemon/access.h"
#include "daemon/settings.h"

#include <limits.h>
#include <stdio.h>
#include <unistd.h>

static const struct ks_param options[] = {
    {"name", KS_P_TEXT, "unnamed", "Who or what will use it", .min = 1, .max = 200},
    {"scopes", KS_P_TEXT, "read,submit", "Any of read, submit, exec and admin", .min = 1,
     .max = 100},
    {"data", KS_P_TEXT, NULL, "The daemon's data folder", .min = 1, .max = PATH_MAX - 64},
    {"store", KS_P_TEXT, NULL, "Or a fleet's database, as postgresql://...", .min = 1, .max = 4096},
    {"config", KS_P_TEXT, NULL, "Or the daemon's INI file, which names either", .min = 1,
     .max = PATH_MAX - 1},
    {0},
};

/* Standard output gets the secret alone, so that a script can capture it. */
static int create(const struct ks_command *command, const struct ks_settings *settings,
                  struct ks_error *err)
{
    json_auto_t *token = NULL;
    if (!settings->store && access(settings->data, F_OK))
        fprintf(stderr, "kernscope: %s is new; a daemon that uses another folder is not affected\n",
                settings->data);
    if (ks_access_create(&token, settings, ks_json_text(command->options, "name"),
                         ks_json_text(command->options, "scopes"), err))
        return -1;
    if (command->json)
        return ks_print_json(token, err);
    fprintf(
        stderr, "Token %lld (%s) for the store in %s, which now needs tokens. It is shown once:\n",
        (long long)ks_json_int(token, "id"), ks_json_text(token, "scopes"), settings->store_name);
    struct ks_buf out = KS_REPORT_BUFFER;
    ks_buf_printf(&out, "%s\n", ks_json_text(token, "token"));
    return ks_print(&out, err);
}

static int list(const struct ks_command *command, const struct ks_settings *settings,
                struct ks_error *err)
{
    static const struct ks_column columns[] = {
        {"token", "id", KS_CELL_PLAIN},          {"name", "name", KS_CELL_PLAIN},
        {"scopes", "scopes", KS_CELL_PLAIN},     {"created", "created_at", KS_CELL_DATE},
        {"revoked", "revoked_at", KS_CELL_DATE}, {0}};
    json_auto_t *page = NULL;
    if (ks_access_list(&page, settings, err))
        return -1;
    return ks_print_page(command, page, columns, err);
}

static int revoke_one(const struct ks_command *command, const struct ks_settings *settings,
                      struct ks_error *err)
{
    int64_t id;
    if (ks_command_id(&id, command, 1, "token", err) || ks_access_revoke(settings, id, err))
        return -1;
    json_auto_t *result = json_pack("{sI sb}", "id", (json_int_t)id, "revoked", true);
    return command->json ? ks_print_json(result, err) : KS_EXIT_OK;
}

static int run(const struct ks_command *command, struct ks_error *err)
{
    static const char *const names[] = {"create", "list", "revoke", NULL};
    static int (*const actions[])(const struct ks_command *, const struct ks_settings *,
                                  struct ks_error *) = {create, list, revoke_one};
    int action = ks_text_choose(names, ks_command_word(command, 0), "action", err);
    if (action < 0 || ks_params_complete(command->options, options, err))
        return -1;
    if (actions[action] != revoke_one && ks_command_word(command, 1))
        return ks_fail(err, KS_E_INVALID, "token %s takes only options; see --help", names[action]);
    struct ks_settings settings;
    int status = ks_settings_load(&settings, command->options, err)
                     ? -1
                     : actions[action](command, &settings, err);
    ks_settings_clear(&settings);
    return status;
}

const struct ks_verb ks_token_verb = {
    "token",
    "create | list | revoke ID [OPTION...]",
    "Manage tokens, in the daemon's folder or the fleet's database",
    {options},
    1,
    2,
    run};
