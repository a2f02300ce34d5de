/* The builder picks tactics by timing them, so noise makes one build differ from the next. */
#include "analysis/words.h"
#include "collectors/import/batch.h"
#include "collectors/tools/tensorrt/trtexec.h"

enum { NAMED = 3, MAX_NOTE_BYTES = 1000 };

/* The layers of one name, in each build. */
struct choices {
    uint64_t tactics[KS_TRTEXEC_MAX_BUILDS]; /* a sum of hashes; 0 where the build lacks them */
    int64_t ns[KS_TRTEXEC_MAX_BUILDS];       /* the builder's timing of its choice */
};

static uint64_t hash_of(const char *text)
{
    return text ? ks_hash(text, strlen(text)) : 0;
}

/* A compiled region's kernels end in their position, as _myl3_1, which any earlier change shifts.
 */
static struct choices *choices_of(struct ks_trtexec_builds *builds, const char *name,
                                  struct ks_error *err)
{
    size_t size = strlen(name), stem = size;
    while (stem && strchr("0123456789_", name[stem - 1]))
        stem--;
    bool numbered = stem > 4 && stem < size && !strncmp(name + stem - 4, "_myl", 4);
    builds->layers.value_size = sizeof(struct choices);
    return ks_set_get(&builds->layers, name, numbered ? stem - 4 : size, err);
}

int ks_trtexec_builds_add(struct ks_trtexec_builds *builds, const struct ks_run *built,
                          struct ks_error *err)
{
    size_t build = builds->count++;
    builds->blind |= !built->layers.count;
    for (size_t i = 0; i < built->layers.count; i++) {
        const struct ks_layer *layer = ks_list_at(&built->layers, i);
        struct choices *choices = choices_of(builds, layer->name ? layer->name : "", err);
        if (!choices)
            return -1;
        const uint64_t parts[] = {hash_of(layer->tactic), hash_of(layer->tactic_id),
                                  hash_of(layer->precision)};
        choices->tactics[build] += ks_hash(parts, sizeof parts) | 1;
    }
    for (size_t i = 0; i < built->tactics.count; i++) {
        const struct ks_tactic *tactic = ks_list_at(&built->tactics, i);
        if (tactic->chosen != 1 || tactic->time_ns <= 0 || !tactic->layer)
            continue;
        struct choices *choices = choices_of(builds, tactic->layer, err);
        if (!choices)
            return -1;
        choices->ns[build] = tactic->time_ns;
    }
    return 0;
}

static size_t count_distinct(const uint64_t *values, size_t count)
{
    size_t distinct = 0;
    for (size_t i = 0; i < count; i++) {
        size_t first = 0;
        while (values[first] != values[i])
            first++;
        distinct += first == i;
    }
    return distinct;
}

/* How far apart the builder timed its choices. A layer that a build lacks costs nothing there. */
static int64_t range_ns(const struct choices *choices, size_t builds)
{
    int64_t least = INT64_MAX, most = 0;
    for (size_t i = 0; i < builds; i++)
        if (choices->ns[i] || !choices->tactics[i]) {
            least = ks_min(least, choices->ns[i]);
            most = ks_max(most, choices->ns[i]);
        }
    return ks_max(most - least, 0);
}

static void rank(const struct choices *worst[NAMED], const struct choices *next, size_t builds)
{
    for (size_t i = 0; i < NAMED && next; i++)
        if (!worst[i] || range_ns(next, builds) > range_ns(worst[i], builds)) {
            const struct choices *displaced = worst[i];
            worst[i] = next;
            next = displaced;
        }
}

static void name_worst(struct ks_buf *out, const struct choices *const worst[NAMED], size_t builds)
{
    for (size_t i = 0; i < NAMED && worst[i]; i++) {
        size_t present = 0;
        for (size_t build = 0; build < builds; build++)
            present += worst[i]->tactics[build] != 0;
        ks_buf_printf(out, "%s%s (", i ? ", " : "; most of all ",
                      ks_say_name((const char *)(worst[i] + 1)).text);
        if (present < builds)
            ks_buf_printf(out, "in %zu of them", present);
        else
            ks_buf_printf(out, "%zu tactics", count_distinct(worst[i]->tactics, builds));
        int64_t ns = range_ns(worst[i], builds);
        if (ns)
            ks_buf_printf(out, ", %s apart", ks_say_ns((double)ns).text);
        ks_buf_puts(out, ")");
    }
}

int ks_trtexec_builds_report(struct ks_run_head *head, const struct ks_trtexec_builds *builds,
                             struct ks_error *err)
{
    size_t count = builds->count, varying = 0;
    if (ks_put_int(&head->figures, "builds", (int64_t)count, err))
        return -1;
    if (builds->blind)
        return ks_run_note(head, "builds", err,
                           "The %zu builds cannot be compared, since one lists no layers.", count);
    uint64_t plans[KS_TRTEXEC_MAX_BUILDS] = {0};
    const struct choices *worst[NAMED] = {0};
    for (size_t i = 0; i < builds->layers.count; i++) {
        const struct choices *choices = ks_set_at(&builds->layers, i);
        if (count_distinct(choices->tactics, count) == 1)
            continue;
        varying++;
        rank(worst, choices, count);
        for (size_t build = 0; build < count; build++)
            plans[build] =
                ks_hash((uint64_t[]){plans[build], choices->tactics[build]}, 2 * sizeof *plans);
    }
    size_t distinct = count_distinct(plans, count);
    struct ks_buf note = KS_BUF(MAX_NOTE_BYTES);
    if (varying)
        ks_buf_printf(&note,
                      "The %zu builds gave %zu different engines, which differ in %zu layer%s",
                      count, distinct, varying, varying == 1 ? "" : "s");
    else
        ks_buf_printf(&note, "All %zu builds list the same layers and tactics", count);
    name_worst(&note, worst, count);
    bool failed = ks_put_int(&head->figures, "distinct_builds", (int64_t)distinct, err) ||
                  ks_put_int(&head->figures, "layers_that_vary", (int64_t)varying, err) ||
                  ks_run_note(head, "builds", err,
                              "%s. The run's layers, tactics and kernels are those of build 0.",
                              ks_buf_text(&note));
    ks_buf_free(&note);
    return failed ? -1 : 0;
}
