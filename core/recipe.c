#include "core/recipe.h"

#include "core/program.h"
#include "core/text.h"
#include "core/words.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

enum { MAX_CHOICES = 256, MAX_TEXT_BYTES = 4096 };

/* In the order of enum ks_param_type. */
static const char *const types[] = {"integer", "number", "boolean", "text", "choice", NULL};

static const struct ks_param declaration_fields[] = {
    {"type", KS_P_CHOICE, NULL, "integer, number, boolean, text or choice", .choices = types,
     .required = true},
    {"help", KS_P_TEXT, NULL, "What it means", .max = 1024},
    {"min", KS_P_REAL, "0", "Of a number, or of a text's length", .min = -1e15, .max = 1e15},
    {"max", KS_P_REAL, NULL, "Of a number, or of a text's length", .min = -1e15, .max = 1e15},
    {"choices", KS_P_LIST, .help = "The strings that a choice may be"},
    {"values", KS_P_LIST, .help = "What the program is given for each choice; by default that"},
    {0},
};

/* A declaration as a row that core/param.c can check values against. It borrows from the JSON. */
struct row {
    struct ks_param param;
    const char *choices[MAX_CHOICES + 1];
};

static void to_row(struct row *row, const char *name, const json_t *declared)
{
    const json_t *choices = json_object_get(declared, "choices");
    const char *help = ks_json_text(declared, "help");
    int type = ks_text_index(types, ks_json_text(declared, "type"));
    *row = (struct row){.param = {name, (enum ks_param_type)type, .help = help ? help : "",
                                  .min = ks_json_real(declared, "min"),
                                  .max = fmin(ks_json_real(declared, "max"),
                                              type == KS_P_TEXT ? MAX_TEXT_BYTES : 1e15),
                                  .choices = choices ? row->choices : NULL}};
    for (size_t i = 0; i < json_array_size(choices); i++)
        row->choices[i] = json_string_value(json_array_get(choices, i));
}

/* Free text comes from whoever may submit, so it may not pass for an option or break a line. A
 * client cannot know a recipe's types, so a number or a boolean is also taken as its text. */
static int check_value(json_t **out, const char *name, const json_t *declared, json_t *value,
                       struct ks_error *err)
{
    struct row row;
    char scratch[KS_SCALAR_SIZE];
    to_row(&row, name, declared);
    const char *text = ks_json_scalar(value, scratch);
    if (row.param.type == KS_P_TEXT && ks_text_starts(text, "-"))
        return ks_fail(err, KS_E_INVALID,
                       "%s may not start with \"-\", which the program would take for an option",
                       name);
    for (const char *c = text; row.param.type == KS_P_TEXT && c && *c; c++)
        if ((unsigned char)*c < ' ' || *c == 0x7F)
            return ks_fail(err, KS_E_INVALID,
                           "%s may not hold a new line or another control character", name);
    if (text && (row.param.type >= KS_P_BOOL || !json_is_number(value)))
        return ks_param_parse(out, &row.param, text, name, err);
    return ks_param_check(out, &row.param, value, name, err);
}

static bool all_strings(const json_t *list)
{
    size_t i = 0;
    while (json_is_string(json_array_get(list, i)))
        i++;
    return i == json_array_size(list);
}

static int check_declaration(json_t *declared, const char *name, struct ks_error *err)
{
    if (!json_is_object(declared))
        return ks_fail(err, KS_E_INVALID, "it must be an object such as {\"type\": \"integer\"}");
    const char *key;
    json_t *value;
    json_object_foreach (declared, key, value) {
        json_auto_t *checked = NULL;
        if (ks_text_is(key, "default"))
            continue;
        const struct ks_param *field = ks_param_find(declaration_fields, key, "field", err);
        if (!field || ks_param_check(&checked, field, value, key, err))
            return -1;
    }
    if (ks_program_check_name(name, err) || ks_params_complete(declared, declaration_fields, err))
        return -1;
    const json_t *choices = json_object_get(declared, "choices"),
                 *values = json_object_get(declared, "values");
    size_t count = json_array_size(choices);
    if (ks_text_is(ks_json_text(declared, "type"), "choice")
            ? !count || !all_strings(choices) || count > MAX_CHOICES
            : choices != NULL)
        return ks_fail(err, KS_E_INVALID,
                       "the type choice, and no other, has choices: 1 to %d strings", MAX_CHOICES);
    if (values && (!count || json_array_size(values) != count || !all_strings(values)))
        return ks_fail(err, KS_E_INVALID, "values must have one string for each choice");
    json_auto_t *fallback = NULL;
    value = json_object_get(declared, "default");
    return value ? check_value(&fallback, name, declared, value, err) : 0;
}

/* A placeholder in a program's name may stand for any of them. */
static bool may_interpret(const char *path)
{
    static const char *const starts[] = {"sh",     "bash", "dash", "ash",  "ksh",  "zsh",  "fish",
                                         "python", "pypy", "perl", "ruby", "node", "julia"};
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    for (size_t i = 0; i < KS_COUNT(starts); i++)
        if (ks_text_starts(name, starts[i]) && !isalpha((unsigned char)name[strlen(starts[i])]))
            return true;
    return *name == '{';
}

/* Whether argv[at] could be code: an interpreter's option, or the first other word after its -c or
 * -e. The arguments of its script are only data. */
static bool is_script(const json_t *argv, size_t at)
{
    bool interpreter = false, code_follows = false, takes_value = false;
    for (size_t i = 0; i < at; i++) {
        const char *word = json_string_value(json_array_get(argv, i));
        bool option = *word == '-' || *word == '+';
        if (option && interpreter)
            code_follows |= word[1] == '-' ? strstr(word, "eval") || strstr(word, "command")
                                           : strpbrk(word, "ceE") != NULL;
        else if (!takes_value && code_follows)
            interpreter = code_follows = false; /* that was the code */
        else if (!takes_value && !option)
            interpreter = may_interpret(word) && (!i || *word != '{');
        takes_value = option && *word && strchr("oOWX", word[strlen(word) - 1]);
    }
    return code_follows || (interpreter && *json_string_value(json_array_get(argv, at)) == '-');
}

/* A choice of one may only describe the program, as a model's name does. */
static int build(json_t **out, const json_t *settings, json_t *params, json_t *values,
                 struct ks_error *err)
{
    static const char *const places[] = {"command", "env", "cwd"};
    const char *name;
    json_t *declared;
    json_object_foreach (params, name, declared) {
        json_auto_t *mark = json_sprintf("{%s}", name);
        bool placed = !mark || json_array_size(json_object_get(declared, "choices")) != 1;
        for (size_t i = 0; i < KS_COUNT(places) && !placed; i++)
            placed = ks_json_text(settings, places[i]) &&
                     strstr(ks_json_text(settings, places[i]), json_string_value(mark));
        if (!placed)
            json_object_del(values, name);
    }
    return ks_program_build(out, settings, values, err);
}

/* Builds the program with each parameter left as its own placeholder, to see where free text goes.
 */
static int check_template(const json_t *settings, json_t *params, json_t *paths,
                          struct ks_error *err)
{
    json_auto_t *values = json_object(), *program = NULL;
    const char *name;
    json_t *declared;
    json_object_foreach (params, name, declared)
        if (ks_json_put(values, name, json_sprintf("{%s}", name), err))
            return -1;
    json_object_foreach (paths, name, declared)
        if (!json_is_string(declared) || json_object_get(params, name))
            return ks_fail(err, KS_E_INVALID,
                           "paths.%.64s must be a string that says what it is, and no parameter",
                           name);
        else if (ks_program_check_name(name, err) ||
                 ks_json_put(values, name, json_sprintf("/%s", name), err))
            return -1;
    if (build(&program, settings, params, values, err))
        return -1;
    const json_t *argv = json_object_get(program, "argv");
    const char *cwd = ks_json_text(program, "cwd");
    json_object_foreach (params, name, declared) {
        const char *mark = ks_json_text(values, name);
        bool misplaced = mark && cwd && strstr(cwd, mark);
        for (size_t i = 0; mark && i < json_array_size(argv); i++)
            misplaced |= strstr(json_string_value(json_array_get(argv, i)), mark) &&
                         (!i || is_script(argv, i));
        if (misplaced && ks_text_is(ks_json_text(declared, "type"), "text"))
            return ks_fail(err, KS_E_INVALID,
                           "%s is free text, so it may not choose the program, its folder or a "
                           "script's code; make it a choice, or an argument of its own",
                           mark);
    }
    return 0;
}

int ks_recipe_read(json_t **out, json_t *given, struct ks_error *err)
{
    json_auto_t *settings = json_object(), *none = json_object();
    json_t *params = json_object_get(given, "params"), *summary = json_object_get(given, "summary"),
           *paths = json_object_get(given, "paths"), *value;
    const char *key;
    if (!json_is_object(given) || (params && !json_is_object(params)) ||
        (paths && !json_is_object(paths)) || (summary && !json_is_string(summary)))
        return ks_fail(
            err, KS_E_INVALID,
            "it must be an object, its params another, as its paths, and its summary a string");
    json_object_foreach (given, key, value) {
        json_t *checked;
        if (ks_text_is(key, "params") || ks_text_is(key, "summary") || ks_text_is(key, "paths"))
            continue;
        if (!ks_param_find(ks_command_params, key, "field", err) ||
            ks_program_check_param(&checked, &ks_command_workload, key, value, key, err) ||
            ks_json_put(settings, key, checked, err))
            return -1;
    }
    json_object_foreach (params, key, value)
        if (check_declaration(value, key, err))
            return ks_fail(err, err->code, "params.%s: %s", key, err->message);
    if (ks_params_complete(settings, ks_command_params, err) ||
        check_template(settings, params, paths, err))
        return -1;
    *out = json_pack("{sO? sO sO sO*}", "summary", summary, "settings", settings, "params",
                     params ? params : none, "paths", paths);
    return *out ? 0 : ks_fail_memory(err);
}

static const json_t *member(const json_t *object, const char *name, const char *what,
                            struct ks_error *err)
{
    const json_t *found = json_object_get(object, name);
    if (found)
        return found;
    struct ks_hint hint = {.given = name};
    const char *key;
    json_t *unused;
    json_object_foreach ((json_t *)object, key, unused)
        ks_hint_offer(&hint, key);
    ks_hint_error(&hint, what, err);
    return NULL;
}

static int check_values(json_t *values, json_t *declarations, const json_t *params,
                        struct ks_error *err)
{
    const char *name;
    json_t *value, *declared, *checked;
    json_object_foreach ((json_t *)params, name, value)
        if (!ks_text_is(name, "recipe") && !member(declarations, name, "parameter", err))
            return ks_blame(err, "%s", name);
    json_object_foreach (declarations, name, declared) {
        value = json_object_get(params, name);
        if (!value && !(value = json_object_get(declared, "default")))
            return ks_fail_at(err, name, "the parameter \"%s\" is missing", name);
        if (check_value(&checked, name, declared, value, err) ||
            ks_json_put(values, name, checked, err))
            return ks_blame(err, "%s", name);
    }
    return 0;
}

/* What the placeholders become. */
static int to_words(json_t *words, const json_t *recipe, struct ks_error *err)
{
    const char *name;
    json_t *value;
    json_object_foreach (json_object_get(recipe, "params"), name, value) {
        const json_t *choices = json_object_get(value, "choices"),
                     *values = json_object_get(value, "values");
        size_t i = 0;
        while (i < json_array_size(values) &&
               !json_equal(json_array_get(choices, i), json_object_get(words, name)))
            i++;
        if (values && ks_json_put(words, name, json_incref(json_array_get(values, i)), err))
            return -1;
    }
    json_object_foreach (json_object_get(recipe, "paths"), name, value) {
        json_t *path = json_object_get(json_object_get(recipe, "places"), name);
        if (!path)
            return ks_fail(
                err, KS_E_INVALID,
                "it needs %.200s; the daemon's operator adds %s=PATH to the setting recipe_paths",
                json_string_value(value), name);
        if (ks_json_put(words, name, json_incref(path), err))
            return -1;
    }
    return 0;
}

int ks_recipe_resolve(json_t **out, const json_t *recipes, json_t *params, struct ks_error *err)
{
    const char *name = ks_json_text(params, "recipe");
    *out = NULL;
    if (!json_object_size(recipes))
        return ks_fail_at(
            err, "recipe",
            "this daemon has no recipes; its operator names a file of them in the recipes setting");
    if (!name)
        return ks_fail_at(err, "recipe", "\"recipe\" is missing. %s",
                          ks_recipe_workload.params->help);
    const json_t *recipe = member(recipes, name, "recipe", err);
    json_auto_t *values = json_object(), *words = NULL;
    if (!recipe)
        return ks_blame(err, "recipe");
    json_t *declarations = json_object_get(recipe, "params");
    bool refused = check_values(values, declarations, params, err);
    if (!refused && !json_object_get(recipe, "settings"))
        return json_object_update(params, values) ? ks_fail_memory(err) : 0;
    if (refused || (!(words = json_copy(values)) && ks_fail_memory(err)) ||
        to_words(words, recipe, err) ||
        build(out, json_object_get(recipe, "settings"), declarations, words, err)) {
        struct ks_error cause = *err;
        ks_error_set(err, cause.code, "recipe %s: %s", name, cause.message);
        return ks_blame(err, "%s", refused ? cause.field : "recipe");
    }
    return json_object_update(params, values) ? ks_fail_memory(err) : 0;
}

static json_t *describe_params(json_t *declarations)
{
    json_auto_t *list = json_array();
    const char *name;
    json_t *declared;
    json_object_foreach (declarations, name, declared) {
        struct row row;
        to_row(&row, name, declared);
        json_t *entry =
            json_pack("{ss sO*}", "name", name, "default", json_object_get(declared, "default"));
        if (json_array_append_new(list, entry) ||
            json_object_update_new(entry, ks_param_json_schema(&row.param)))
            return NULL;
    }
    return json_incref(list);
}

json_t *ks_recipes_describe(const json_t *recipes)
{
    json_auto_t *list = json_array();
    const char *name;
    json_t *recipe;
    json_object_foreach ((json_t *)recipes, name, recipe)
        if (json_array_append_new(list,
                                  json_pack("{ss sO so}", "name", name, "summary",
                                            json_object_get(recipe, "summary"), "params",
                                            describe_params(json_object_get(recipe, "params")))))
            return NULL;
    return json_incref(list);
}

json_t *ks_recipes_outline(const json_t *recipes)
{
    json_auto_t *outlines = json_object();
    const char *name, *key;
    json_t *recipe, *value;
    json_object_foreach ((json_t *)recipes, name, recipe) {
        json_auto_t *params = json_deep_copy(json_object_get(recipe, "params"));
        bool placed = true;
        json_object_foreach (json_object_get(recipe, "paths"), key, value)
            placed &= json_object_get(json_object_get(recipe, "places"), key) != NULL;
        json_object_foreach (params, key, value)
            json_object_del(value, "values");
        if (placed &&
            json_object_set_new(outlines, name,
                                json_pack("{sO sO}", "summary", json_object_get(recipe, "summary"),
                                          "params", params)))
            return NULL;
    }
    return json_incref(outlines);
}
