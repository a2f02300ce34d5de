#include "analysis/layer_tactics.h"

#include "analysis/verdict.h"
#include "core/set.h"
#include "core/sort.h"
#include "core/text.h"

enum { MAX_JOINED = 16, MAX_JOINED_BYTES = 16 << 20 }; /* tactics that are named for one layer */

struct use {
    const char *layer, *tactic;
    int64_t ns;
    bool of_layers; /* a row of those says what ran, and outranks a row of the tactics */
};

static int in_order(const void *left, const void *right)
{
    const struct use *a = left, *b = right;
    int order = strcmp(a->layer, b->layer);
    return order                          ? order
           : a->of_layers != b->of_layers ? b->of_layers - a->of_layers
                                          : strcmp(a->tactic, b->tactic);
}

static size_t gather(struct use *out, const struct ks_run *run)
{
    const struct ks_run_head *head = &run->head;
    const char *whole = head->workload ? head->workload : "run";
    size_t count = 0;
    if (head->tactic) {
        double ns = ks_run_cost_ns(head, KS_LATENCY);
        out[count++] = (struct use){whole, head->tactic, ns > 0 ? ks_whole_ns(ns) : KS_NULL, true};
    }
    for (size_t i = 0; i < run->layers.count; i++) {
        const struct ks_layer *layer = ks_list_at(&run->layers, i);
        if (layer->tactic)
            out[count++] = (struct use){layer->name, layer->tactic, layer->mean_ns, true};
    }
    for (size_t i = 0; !head->tactic && i < run->tactics.count; i++) {
        const struct ks_tactic *tactic = ks_list_at(&run->tactics, i);
        if (tactic->chosen == 1)
            out[count++] = (struct use){tactic->layer ? tactic->layer : whole, tactic->name,
                                        tactic->time_ns, false};
    }
    return count;
}

/* The uses are those of one layer. */
static int add_layer(json_t *tactics, json_t *times, const struct use *uses, size_t count,
                     struct ks_error *err)
{
    struct ks_buf names = KS_BUF(MAX_JOINED_BYTES);
    double ns = 0;
    bool timed = true;
    for (size_t i = 0, joined = 0; i < count && uses[i].of_layers == uses->of_layers; i++) {
        if ((!i || !ks_text_is(uses[i].tactic, uses[i - 1].tactic)) && joined++ < MAX_JOINED)
            ks_buf_join(&names, " + ", uses[i].tactic);
        timed &= uses[i].ns != KS_NULL;
        ns += (double)uses[i].ns;
    }
    bool failed =
        ks_buf_check(&names, "a layer's tactics", err) ||
        ks_json_put(tactics, uses->layer, json_string(ks_buf_text(&names)), err) ||
        (timed && ns > 0 && ks_json_put(times, uses->layer, json_integer(ks_whole_ns(ns)), err));
    ks_buf_free(&names);
    return -failed;
}

int ks_layer_tactics(json_t **tactics, json_t **times, const struct ks_run *run,
                     struct ks_error *err)
{
    struct use *uses = calloc(1 + run->layers.count + run->tactics.count, sizeof *uses);
    *tactics = json_object();
    *times = json_object();
    int status = uses && *tactics && *times ? 0 : ks_fail_memory(err);
    size_t count = status || run->head.status != KS_RUN_OK ? 0 : gather(uses, run);
    ks_sort(uses, count, sizeof *uses, in_order);
    for (size_t first = 0, end = 0; !status && first < count; first = end) {
        while (end < count && ks_text_is(uses[end].layer, uses[first].layer))
            end++;
        status = add_layer(*tactics, *times, uses + first, end - first, err);
    }
    free(uses);
    return status;
}

int64_t ks_layer_tactics_hash(json_t *tactics)
{
    uint64_t sum = 0;
    const char *layer;
    json_t *name;
    json_object_foreach (tactics, layer, name) {
        uint64_t both[] = {ks_hash(layer, strlen(layer)),
                           ks_hash(json_string_value(name), json_string_length(name))};
        sum += ks_hash(both, sizeof both);
    }
    return json_object_size(tactics) ? (int64_t)(sum >> 1) : KS_NULL;
}
