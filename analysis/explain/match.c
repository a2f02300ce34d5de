/* The order in which evidence is tried. Each stage sees only what the earlier ones left. */
#include "analysis/explain/nodes.h"
#include "analysis/explain/operators.h"
#include "analysis/explain/rows.h"
#include "analysis/explain/stages.h"
#include "analysis/verdict.h"
#include "core/set.h"
#include "core/sort.h"
#include "core/text.h"

#include <string.h>

/* Each pass of aligning by order narrows the gaps for the next. */
enum { ORDER_PASSES = 3 };
/* Once this much of the smaller side is matched, the two are one program, and what is left stays in
 * its place: like work elsewhere is other work. */
enum { SETTLED_PERCENT = 75 };

#define KEY(name) static bool name(struct ks_key *out, const struct ks_candidate *each)
#define KEY_IF(condition, ...) (*out = (struct ks_key){{__VA_ARGS__}}, (condition))

static int64_t class_of(const struct ks_candidate *each)
{
    const struct ks_traits *traits = &each->item->traits;
    return ks_item_converts(each->item)              ? KS_OPS
           : traits->variant == KS_VARIANT_OPTIMIZER ? KS_OPS + 1
                                                     : traits->op;
}

static bool has_known_class(const struct ks_candidate *each)
{
    return class_of(each) != KS_OP_UNKNOWN && class_of(each) != KS_OP_OTHER;
}

static bool is_named(const struct ks_candidate *each)
{
    return each->layer && !each->misnamed && !each->scope;
}

static bool has_whole_name(const struct ks_candidate *each)
{
    return !each->item->layer[ks_layer_stem(each->item->layer)];
}

/* A layer whose nodes the other side lacks needs more than its place to be paired. */
static bool is_in_order(const struct ks_candidate *each)
{
    return each->order != KS_NULL && !ks_item_converts(each->item) &&
           (!each->sources || has_known_class(each));
}

static int64_t hash_of(const struct ks_ints *ints)
{
    return ints->count ? (int64_t)ks_hash(ints->items, ints->count * sizeof *ints->items) : 0;
}

KEY(outside)
{
    return KEY_IF(each->item->launches == 0, 0);
}
KEY(everything)
{
    return KEY_IF(each != NULL, 0);
}

/* An engine's layer is one node of the model whatever its shape, but an operator is called with
 * many. */
KEY(layer_name)
{
    return KEY_IF(is_named(each) && has_whole_name(each) && !(each->item->kernel && each->shape),
                  each->layer, each->sources);
}

KEY(operator_and_shape)
{
    return KEY_IF(is_named(each) && each->item->kernel && each->shape, each->layer, each->shape);
}
KEY(operator_only)
{
    return KEY_IF(is_named(each) && has_whole_name(each), each->layer, each->sources);
}
KEY(layer_stem)
{
    return KEY_IF(is_named(each), each->layer, each->sources);
}

KEY(variant_and_shape)
{
    return KEY_IF(each->shape && has_known_class(each) && !ks_item_converts(each->item) &&
                      !each->stays,
                  each->scope, class_of(each), each->shape, each->item->traits.variant);
}

KEY(class_and_shape)
{
    return variant_and_shape(out, each) && KEY_IF(true, each->scope, class_of(each), each->shape);
}

KEY(kernel_name)
{
    return KEY_IF(each->item->kernel && !each->stays, each->scope, each->name);
}

KEY(kernel_launch)
{
    const struct ks_kernel *kernel = each->item->kernel;
    return kernel_name(out, each) &&
           KEY_IF(true, each->scope, each->name, hash_of(&kernel->grid), hash_of(&kernel->block));
}

KEY(kernel_function)
{
    return kernel_name(out, each) &&
           KEY_IF(true, each->scope, (int64_t)ks_function_key(each->item->name));
}

KEY(kernel_not_replaced)
{
    return kernel_name(out, each) && !each->replaced;
}

KEY(place_and_class)
{
    return KEY_IF(is_in_order(each), each->scope, each->gap, class_of(each),
                  ks_launch_key(each->item->launches));
}

KEY(place)
{
    return KEY_IF(is_in_order(each), each->scope, each->gap);
}

/* Inserted copies keep their own rows, since their names say where they are. */
KEY(class_anywhere)
{
    bool ends_product = each->item->traits.variant == KS_VARIANT_SPLIT_K;
    return KEY_IF(has_known_class(each) && !(each->layer && ks_item_converts(each->item)),
                  each->scope, ends_product ? KS_OP_GEMM : class_of(each));
}

KEY(class_in_place)
{
    return class_anywhere(out, each) && KEY_IF(true, each->scope, out->parts[1], each->gap);
}

KEY(one_side)
{
    return KEY_IF(true, each->side, each->layer, each->layer ? each->shape : 0,
                  each->layer && !each->scope ? 0 : each->name);
}

static bool is_settled(const struct ks_matching *matching)
{
    size_t matched[2] = {0}, count[2] = {0};
    for (size_t i = 0; i < matching->count; i++) {
        const struct ks_candidate *each = &matching->all[i];
        if (each->item->launches > 0 && !ks_item_converts(each->item)) {
            count[each->side]++;
            matched[each->side] += each->row > 0;
        }
    }
    int smaller = count[1] < count[0] || (count[1] == count[0] && matched[1] > matched[0]);
    return matched[smaller] && 100 * matched[smaller] >= SETTLED_PERCENT * count[smaller];
}

static int match_by_layers(struct ks_matching *matching, struct ks_error *err)
{
    if (ks_mark_misnamed(matching, err) ||
        ks_run_stage(matching, (struct ks_stage){layer_name, KS_LUMP_SMALL, KS_BY_LAYER}, err) ||
        ks_run_stage(matching, (struct ks_stage){operator_and_shape, KS_LUMP_SMALL, KS_BY_OPERATOR},
                     err) ||
        ks_run_stage(matching, (struct ks_stage){operator_only, KS_PAIR_OR_LUMP, KS_BY_LAYER},
                     err) ||
        ks_match_sources(matching, err) ||
        ks_run_stage(matching, (struct ks_stage){layer_stem, KS_PAIR_OR_LUMP, KS_BY_LAYER}, err))
        return -1;
    bool settled = is_settled(matching);
    for (size_t i = 0; i < matching->count; i++)
        matching->all[i].stays = settled && is_named(&matching->all[i]);
    return ks_run_stage(matching, (struct ks_stage){variant_and_shape, KS_PAIR, KS_BY_OPERATOR},
                        err) ||
                   ks_run_stage(matching,
                                (struct ks_stage){class_and_shape, KS_PAIR_OR_LUMP, KS_BY_OPERATOR},
                                err)
               ? -1
               : 0;
}

static int match_by_order(struct ks_matching *matching, struct ks_error *err)
{
    for (uint32_t pass = 0, before = UINT32_MAX;
         pass < ORDER_PASSES && before != matching->row_count; pass++) {
        before = matching->row_count;
        if (ks_find_gaps(matching, err) ||
            ks_run_stage(matching, (struct ks_stage){place, KS_PAIR, KS_BY_ORDER}, err) ||
            ks_run_stage(matching, (struct ks_stage){place_and_class, KS_PAIR, KS_BY_ORDER}, err))
            return -1;
    }
    return ks_find_gaps(matching, err);
}

/* A kernel that one side launches less often has handed work over, if that side has a kernel of the
 * same class that the other lacks. It then belongs in its class's row. */
static int mark_replaced(struct ks_matching *matching, struct ks_error *err)
{
    double(*launches)[2] = calloc(matching->count + 1, sizeof *launches); /* by name */
    bool has_own[KS_OPS + 2][2] = {0};
    if (!launches)
        return ks_fail_memory(err);
    struct ks_candidate *end = matching->all + matching->count;
    for (const struct ks_candidate *each = matching->all; each < end; each++)
        launches[each->name][each->side] += each->row ? 0 : each->item->launches;
    for (const struct ks_candidate *each = matching->all; each < end; each++)
        has_own[class_of(each)][each->side] |= !each->row && launches[each->name][!each->side] == 0;
    for (struct ks_candidate *each = matching->all; each < end; each++) {
        const double *own = launches[each->name];
        each->replaced = has_known_class(each) && has_own[class_of(each)][own[1] < own[0]] &&
                         ks_launch_key(own[0]) != ks_launch_key(own[1]);
    }
    free(launches);
    return 0;
}

static int match_by_kernels(struct ks_matching *matching, struct ks_error *err)
{
    if (ks_run_stage(matching, (struct ks_stage){kernel_launch, KS_PAIR_OR_EQUAL, KS_BY_KERNEL},
                     err) ||
        ks_run_stage(matching, (struct ks_stage){kernel_name, KS_PAIR_OR_EQUAL, KS_BY_KERNEL},
                     err) ||
        match_by_order(matching, err) || ks_match_absorbed(matching, err) ||
        ks_run_stage(matching, (struct ks_stage){kernel_function, KS_PAIR_OR_EQUAL, KS_BY_KERNEL},
                     err) ||
        mark_replaced(matching, err) ||
        ks_run_stage(matching, (struct ks_stage){kernel_not_replaced, KS_LUMP, KS_BY_KERNEL}, err))
        return -1;
    bool in_place = is_settled(matching) && matching->all->order != KS_NULL &&
                    matching->all[matching->base_count].order != KS_NULL;
    return ks_run_stage(matching,
                        (struct ks_stage){in_place ? class_in_place : class_anywhere, KS_LUMP,
                                          KS_BY_OPERATION},
                        err) ||
                   ks_run_stage(matching, (struct ks_stage){kernel_name, KS_LUMP, KS_BY_KERNEL},
                                err)
               ? -1
               : 0;
}

static int run_stages(struct ks_matching *matching, const struct ks_breakdown side[2],
                      struct ks_error *err)
{
    if (ks_run_stage(matching, (struct ks_stage){outside, KS_LUMP_ALONE, KS_BY_OUTSIDE}, err))
        return -1;
    if (side[0].run->head.tactic && side[1].run->head.tactic && !side[0].run->layers.count &&
        !side[1].run->layers.count)
        return ks_run_stage(matching, (struct ks_stage){everything, KS_LUMP_ALONE, KS_BY_CALL},
                            err);
    if (side[0].count && side[1].count &&
        (match_by_layers(matching, err) || match_by_kernels(matching, err)))
        return -1;
    return ks_run_stage(matching, (struct ks_stage){one_side, KS_LUMP_ALONE, KS_BY_BASE_ONLY}, err);
}

static int number(uint32_t *out, struct ks_set *texts, const char *text, size_t length,
                  struct ks_error *err)
{
    uint64_t *held = text ? ks_set_get(texts, text, length, err) : NULL;
    if (held && !*held)
        *held = texts->count;
    *out = held ? (uint32_t)*held : 0;
    return text && !held ? -1 : 0;
}

static int earlier(const void *left, const void *right)
{
    const struct ks_candidate *a = left, *b = right;
    return a->side != b->side ? ks_order(a->side, b->side) : ks_order(a->order, b->order);
}

static int add_candidates(struct ks_matching *matching, const struct ks_breakdown side[2],
                          struct ks_error *err)
{
    struct ks_set names = KS_SET(uint64_t), texts = KS_SET(uint64_t);
    bool failed = false;
    for (size_t i = 0; i < matching->count && !failed; i++) {
        struct ks_candidate *each = &matching->all[i];
        each->side = i >= side[0].count;
        const struct ks_item *item = each->item =
            &side[each->side].items[each->side ? i - side[0].count : i];
        each->order = item->order;
        const char *shape = item->shape;
        const char *sources = matching->by_sources ? item->engine_layer->sources : NULL;
        /* A fusion adds inputs to an engine's layer, but leaves the first. */
        size_t input = !shape         ? 0
                       : item->kernel ? strlen(shape)
                                      : strcspn(shape, *shape == '[' ? "]" : ",");
        failed =
            (item->kernel && number(&each->name, &names, item->name, strlen(item->name), err)) ||
            number(&each->layer, &texts, item->layer, item->layer ? ks_layer_stem(item->layer) : 0,
                   err) ||
            number(&each->sources, &texts, sources, sources ? strlen(sources) : 0, err) ||
            number(&each->shape, &texts, shape, input, err);
    }
    ks_set_free(&names);
    ks_set_free(&texts);
    if (!failed)
        ks_sort(matching->all, matching->count, sizeof *matching->all, earlier);
    return failed ? -1 : 0;
}

static bool has_sources(const struct ks_breakdown *side)
{
    for (size_t i = 0; side->kind == KS_ITEMS_LAYERS && i < side->count; i++)
        if (side->items[i].engine_layer->sources)
            return true;
    return false;
}

/* TensorRT's names hold all their nodes. */
static bool goes_by_sources(const struct ks_breakdown side[2])
{
    return has_sources(&side[0]) && has_sources(&side[1]) &&
           !(ks_text_is(side[0].run->head.workload, "tensorrt") &&
             ks_text_is(side[1].run->head.workload, "tensorrt"));
}

static int module_side_of(const struct ks_breakdown side[2])
{
    for (int s = 0; s < 2; s++)
        if (ks_is_driven(&side[s].run->head) && ks_text_is(side[s].run->head.workload, "pytorch") &&
            !ks_text_is(side[!s].run->head.workload, "pytorch"))
            return s;
    return -1;
}

int ks_match_work(struct ks_work_rows *out, const struct ks_breakdown side[2], struct ks_error *err)
{
    size_t count = side[0].count + side[1].count;
    struct ks_matching matching = {calloc(count + 1, sizeof *matching.all),
                                   count,
                                   side[0].count,
                                   .rows = calloc(count + 1, sizeof *matching.rows),
                                   .by_sources = goes_by_sources(side),
                                   .module_side = module_side_of(side),
                                   .longer_side = side[1].ns > side[0].ns};
    uint32_t *row_of = calloc(count + 1, sizeof *row_of);
    int status = matching.all && matching.rows && row_of ? 0 : ks_fail_memory(err);
    if (!status && (add_candidates(&matching, side, err) || run_stages(&matching, side, err)))
        status = -1;
    for (size_t i = 0; !status && i < count; i++)
        row_of[ks_item_position(side, matching.all[i].side, matching.all[i].item)] =
            matching.all[i].row - 1;
    if (!status)
        status = ks_rows_build(out, side, row_of, matching.row_count, err);
    for (size_t i = 0; !status && i < out->count; i++)
        out->rows[i].matched_by = matching.rows[i];
    free(matching.all);
    free(matching.rows);
    free(row_of);
    return status;
}
