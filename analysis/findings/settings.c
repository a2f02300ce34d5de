/* What differs between two runs beside what the question is about. */
#include "analysis/findings/changes.h"

#include "analysis/pairing.h"
#include "core/text.h"

#include <stdio.h>

enum { MAX_SAID = 4, KEY_SIZE = 256 };

/* These describe the observer, or repeat another key. */
static const char *const bookkeeping[] = {
    "host",      "kernscope",     "cupti",      "nvml",           "nsys",         "ncu", "nvbench",
    "roctracer", "record_shapes", "with_stack", "profile_memory", "memory_bytes", NULL};

/* Where the first is asked for, or is listed itself and `always`, the others are no news. */
static const struct consequence {
    const char *of;
    bool always;
    const char *keys[12];
} consequences[] = {
    {"device", false, {"device_uuid", "host"}},
    {"host", false, {"device_uuid"}},
    {"device_uuid", false, {"host"}},
    {"device",
     true,
     {"env.sms", "env.compute_capability", "env.architecture", "env.memory_gbps", "env.ecc",
      "env.power_limit_w", "env.pcie_generation", "env.pcie_width", "env.cpu_threads"}},
    {"target", true, {"execution_device"}},
    {"env.driver", true, {"env.cuda"}},
    {"env.cuda", false, {"env.driver", "env.cudart", "env.nvrtc"}},
    {"env.cublas", true, {"env.cublaslt"}},
    {"env.tensorrt", true, {"env.nvinfer"}},
};

static bool is_parameter(const char *key)
{
    return !ks_text_starts(key, "env.") && ks_text_index(ks_setup_keys, key) < 0;
}

/* Two workloads may have different defaults for a parameter that neither arm sets. */
static bool is_default(const struct ks_pair *pair, const char *key)
{
    const struct ks_run_head *base = &pair->base->head, *test = &pair->test->head;
    return pair->arms && is_parameter(key) && !ks_text_is(base->workload, test->workload) &&
           !json_object_get(json_array_get(pair->arms, (size_t)base->arm), key) &&
           !json_object_get(json_array_get(pair->arms, (size_t)test->arm), key);
}

static bool asked_for(const struct ks_question *question, const char *key)
{
    if (question->by_arm)
        return !ks_text_starts(key, "env.");
    for (int side = 0; side < 2; side++)
        if (question->selectors[side] && ks_selector_names(question->selectors[side], key))
            return true;
    return false;
}

/* Two ids, or two files. */
static bool names_nothing(const struct ks_question *question)
{
    for (int side = 0; side < 2; side++) {
        const struct ks_selector *selector = question->selectors[side];
        if (selector && (selector->term_count || selector->since_ns != KS_NULL ||
                         selector->until_ns != KS_NULL))
            return false;
    }
    return !question->by_arm;
}

static bool has_both(const json_t *sides)
{
    return ks_json_text(sides, "base") && ks_json_text(sides, "test");
}

static bool follows(const struct ks_question *question, const json_t *differences, const char *key)
{
    for (const struct consequence *each = consequences;
         each < consequences + KS_COUNT(consequences); each++)
        if (ks_text_index(each->keys, key) >= 0 &&
            (each->always ? has_both(json_object_get(differences, each->of))
                          : asked_for(question, each->of)))
            return true;
    return false;
}

/* One tool may print more of a version than another: 12.8 and 12.8.1. */
static bool extends(const char *longer, const char *shorter)
{
    return ks_text_starts(longer, shorter) && longer[strlen(shorter)] == '.';
}

static int add_environment(json_t *differences, const struct ks_pair *pair)
{
    json_t *sides[] = {pair->base->head.environment, pair->test->head.environment}, *unused;
    bool one_tool = ks_text_is(pair->base->head.workload, pair->test->head.workload);
    const char *name;
    for (int side = 0; side < 2; side++) {
        json_object_foreach (sides[side], name, unused) {
            char key[KEY_SIZE], scratch[2][KS_SCALAR_SIZE];
            const char *base = ks_json_scalar(json_object_get(sides[0], name), scratch[0]),
                       *test = ks_json_scalar(json_object_get(sides[1], name), scratch[1]);
            if (base == test || ks_text_is(base, test) || ks_text_index(bookkeeping, name) >= 0 ||
                (base && test && !one_tool && (extends(base, test) || extends(test, base))) ||
                snprintf(key, sizeof key, "env.%s", name) >= KEY_SIZE)
                continue;
            if (json_object_set_new(differences, key,
                                    json_pack("{ss? ss?}", "base", base, "test", test)))
                return -1;
        }
    }
    return 0;
}

/* A file that is silent on a key may have had any value of it. */
static bool is_unstated(const struct ks_pair *pair, const json_t *sides)
{
    const struct ks_run *silent = ks_json_text(sides, "base") ? pair->test : pair->base;
    return !has_both(sides) && ks_text_is(silent->head.source, "import");
}

/* Each tool has keys of its own, and a measured run lists only the libraries that it loaded. */
static bool is_own_key(const struct ks_pair *pair, const char *key, const json_t *sides)
{
    const char *tools[] = {pair->base->head.workload, pair->test->head.workload};
    if (has_both(sides))
        return false;
    return (tools[0] && tools[1] && !ks_text_is(tools[0], tools[1])) ||
           (ks_text_starts(key, "env.") && !is_unstated(pair, sides) &&
            !ks_text_is(key, "env.locked_sm_mhz"));
}

static void say_differences(struct ks_buf *out, json_t *differences, const char *lead,
                            bool unstated)
{
    const char *key;
    json_t *sides;
    size_t said = 0, count = json_object_size(differences);
    json_object_foreach (differences, key, sides) {
        const char *base = ks_json_text(sides, "base"), *test = ks_json_text(sides, "test");
        if (!said)
            ks_buf_join(out, " ", lead);
        if (said == (unstated ? MAX_SAID / 2 : MAX_SAID)) {
            ks_buf_printf(out, " and %zu more", count - said);
            break;
        }
        ks_buf_printf(out, "%s%s ",
                      !said               ? " "
                      : said + 1 == count ? " and "
                                          : ", ",
                      ks_say_label(key).text);
        if (unstated)
            ks_buf_printf(out, "(%s in %s)", ks_say_label(base ? base : test).text,
                          base ? "base" : "test");
        else
            ks_buf_printf(out, "(%s against %s)", ks_say_label(base ? base : "absent").text,
                          ks_say_label(test ? test : "absent").text);
        said++;
    }
    ks_buf_puts(out, !count ? "" : unstated ? ", which may differ too." : ".");
}

/* Where nothing was named, a lone parameter is the question. */
static void drop_the_question(json_t *differences)
{
    const char *key = json_object_iter_key(json_object_iter(differences));
    if (json_object_size(differences) == 1 && is_parameter(key))
        json_object_clear(differences);
}

void ks_find_settings_differ(struct ks_finding *out, const struct ks_explanation *of)
{
    const struct ks_pair *pair = of->pair;
    const struct ks_question *question = pair->question;
    json_auto_t *all = ks_pair_differences(pair), *stated = json_object(),
                *unstated = json_object();
    const char *key;
    json_t *sides;
    bool failed = !all || add_environment(all, pair), unnamed = names_nothing(question);
    json_object_foreach (all, key, sides)
        if ((!asked_for(question, key) || is_default(pair, key)) && !follows(question, all, key) &&
            !is_own_key(pair, key, sides))
            failed |=
                json_object_set(is_unstated(pair, sides) ? unstated : stated, key, sides) != 0;
    if (unnamed)
        drop_the_question(json_object_size(stated) ? stated : unstated);
    say_differences(&out->message, stated,
                    unnamed ? "The runs differ in" : "The runs also differ in", false);
    if (unnamed && json_object_size(stated) > 1)
        ks_buf_puts(&out->message, " Any of these may matter.");
    say_differences(&out->message, unstated, "Only one run states", true);
    if (!json_object_size(stated))
        ks_buf_puts(&out->next, "Check those settings, and state them on import with param.KEY= or "
                                "env.KEY=.");
    else if (unnamed || question->by_arm)
        ks_buf_puts(&out->next, "Measure again with only one thing changed.");
    out->message.no_memory |= failed || json_object_update(stated, unstated);
    out->evidence = json_incref(stated);
}
