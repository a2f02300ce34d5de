/* Matches layers by the model's nodes that their names or their metadata hold. */
#include "analysis/explain/matching.h"

#include "analysis/explain/operators.h"
#include "core/set.h"
#include "core/text.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_LAYERS_OF_NODE = 6, /* one in more is a shared constant, and would tie them all together */
    MIN_NUMBERED_NODES = 4  /* fewer say nothing on whether a model was renumbered */
};

struct node {
    uint32_t first[2], layers[2]; /* 1 + a position among the candidates; how many hold it */
    bool numbered;
};

struct search {
    struct ks_matching *matching;
    struct ks_set nodes;
    uint32_t *parent; /* a forest over the candidates */
    struct ks_error *err;
    uint32_t at; /* the candidate whose nodes are visited */
    bool quantizes[2];
};

typedef int visitor(struct search *search, struct node *node);

static size_t before_digits(const char *name, size_t length)
{
    while (length && isdigit((unsigned char)name[length - 1]))
        length--;
    return length;
}

size_t ks_layer_stem(const char *name)
{
    size_t length = strlen(name), at = before_digits(name, length);
    if (at == length || !at || name[at - 1] != '_')
        return length;
    at = before_digits(name, at - 1);
    return at >= 4 && strncmp(name + at - 4, "_myl", 4) == 0 ? at - 4 : length;
}

/* Conv_12 and (Unnamed Layer* 12) are named by their position in the model. */
static bool is_numbered(const char *text, size_t length)
{
    size_t letters = 0;
    while (letters < length && isalpha((unsigned char)text[letters]))
        letters++;
    return ks_text_starts(text, "(Unnamed Layer*") ||
           (isupper((unsigned char)*text) && letters + 1 < length && text[letters] == '_' &&
            before_digits(text, length) == letters + 1);
}

static int visit_node(struct search *search, const char *text, size_t length, visitor *visit)
{
    for (; length && *text == ' '; length--)
        text++;
    while (length && text[length - 1] == ' ')
        length--;
    if (!length)
        return 0;
    struct node *node = ks_set_get(&search->nodes, text, length, search->err);
    if (!node)
        return -1;
    node->numbered = is_numbered(text, length);
    search->quantizes[search->matching->all[search->at].side] |=
        ks_text_starts(text, "QuantizeLinear");
    return visit(search, node);
}

/* Splits "A + B", "A || B", "PWN(PWN(a), b)" and "{ForeignNode[first...last]}". */
static int visit_name(struct search *search, const char *name, visitor *visit)
{
    size_t length = ks_layer_stem(name), start = 0, wrappers = 0, brackets = 0;
    for (size_t at = 0; at <= length;) {
        const char *rest = name + at;
        size_t skip = 0;
        if (at == start && (*rest == ' ' || *rest == '}')) {
            skip = 1;
        } else if (at == start &&
                   (ks_text_starts(rest, "PWN(") || ks_text_starts(rest, "{ForeignNode["))) {
            skip = strcspn(rest, "([") + 1;
            wrappers++;
        } else if (at == length || *rest == '+' || *rest == '|') {
            skip = 1;
        } else if (*rest == '(' || *rest == '[') {
            brackets++;
        } else if (*rest == ')' || *rest == ']') {
            skip = !brackets && wrappers;
            wrappers -= skip;
            brackets -= brackets > 0;
        } else if (wrappers && !brackets) {
            skip = *rest == ',' ? 1 : ks_text_starts(rest, "...") ? 3 : 0;
        }
        if (skip && visit_node(search, name + start, at - start, visit))
            return -1;
        at += skip ? skip : 1;
        start = skip ? at : start;
    }
    return 0;
}

static bool has_nodes(const struct ks_candidate *each)
{
    const struct ks_item *item = each->item;
    return !each->row && !each->scope && item->layer && !ks_layer_is_inserted(item->layer) &&
           !(item->engine_layer && ks_item_converts(item));
}

static int visit_all(struct search *search, visitor *visit)
{
    for (search->at = 0; search->at < search->matching->count; search->at++) {
        const struct ks_candidate *each = &search->matching->all[search->at];
        if (!has_nodes(each))
            continue;
        const struct ks_layer *layer = each->item->engine_layer;
        for (const char *line = layer ? layer->sources : NULL; line && *line;) {
            size_t length = strcspn(line, "\n");
            if (visit_node(search, line, length, visit))
                return -1;
            line += length + (line[length] != '\0');
        }
        /* Myelin names these after their operations, not after any node. */
        if (!ks_text_starts(each->item->layer, "__myl_") &&
            visit_name(search, each->item->layer, visit))
            return -1;
    }
    return 0;
}

static int count_layer(struct search *search, struct node *node)
{
    const struct ks_candidate *all = search->matching->all, *each = &all[search->at];
    uint32_t *first = &node->first[each->side];
    node->layers[each->side] += !*first || all[*first - 1].layer != each->layer;
    *first = *first ? *first : search->at + 1;
    return 0;
}

/* The batch, which comes first, may differ. */
static bool other_inputs(const struct ks_item *a, const struct ks_item *b)
{
    int64_t first[KS_MAX_RANK], second[KS_MAX_RANK];
    size_t rank = ks_shape_input(first, a->shape, 0);
    return rank && ks_op_multiplies(a->traits.op) && ks_op_multiplies(b->traits.op) &&
           ks_shape_input(second, b->shape, 0) == rank &&
           memcmp(first + 1, second + 1, (rank - 1) * sizeof *first) != 0;
}

/* Another export of a model numbers its nodes anew. Few numbered names are then common to both, and
 * those by chance, with other shapes. One with quantising nodes must show that it kept nearly all.
 */
static bool is_renumbered(const struct search *search)
{
    const struct ks_candidate *all = search->matching->all;
    size_t numbered[2] = {0}, common = 0, clashes = 0;
    for (size_t i = 0; i < search->nodes.count; i++) {
        const struct node *node = ks_set_at(&search->nodes, i);
        for (int side = 0; side < 2; side++)
            numbered[side] += node->numbered && node->first[side];
        if (node->numbered && node->first[0] && node->first[1]) {
            common++;
            clashes += other_inputs(all[node->first[0] - 1].item, all[node->first[1] - 1].item);
        }
    }
    size_t fewer = numbered[numbered[1] < numbered[0]];
    size_t needed_percent = search->quantizes[0] != search->quantizes[1] ? 90 : 50;
    return fewer >= MIN_NUMBERED_NODES &&
           (100 * common < needed_percent * fewer || 4 * clashes > common);
}

static int mark(struct search *search, struct node *node)
{
    search->matching->all[search->at].misnamed |= node->numbered;
    return 0;
}

static bool may_be_numbered(const struct ks_candidate *each)
{
    const char *layer = each->item->layer;
    return layer && (each->item->engine_layer || strstr(layer, " + "));
}

int ks_mark_misnamed(struct ks_matching *matching, struct ks_error *err)
{
    size_t first = 0;
    while (first < matching->count && !may_be_numbered(&matching->all[first]))
        first++;
    struct search search = {matching, KS_SET(struct node), .err = err};
    bool failed = first < matching->count && (visit_all(&search, count_layer) ||
                                              (is_renumbered(&search) && visit_all(&search, mark)));
    ks_set_free(&search.nodes);
    return failed ? -1 : 0;
}

static uint32_t root_of(uint32_t *parent, uint32_t at)
{
    while (parent[at] != at)
        at = parent[at] = parent[parent[at]];
    return at;
}

/* The lower position becomes the root, so a tree with both sides has a root of base's. */
static void join(uint32_t *parent, uint32_t a, uint32_t b)
{
    a = root_of(parent, a);
    b = root_of(parent, b);
    parent[a > b ? a : b] = a > b ? b : a;
}

static int join_node(struct search *search, struct node *node)
{
    bool misleads = node->numbered && search->matching->all[search->at].misnamed;
    if (!misleads && node->first[0] && node->first[1] && node->layers[0] <= MAX_LAYERS_OF_NODE &&
        node->layers[1] <= MAX_LAYERS_OF_NODE)
        join(search->parent, search->at, node->first[0] - 1);
    return 0;
}

/* A Myelin region names only its first and last node. The other side's layers between the two that
 * hold those are the region's too, if nothing else has claimed them. */
static void fill_regions(struct ks_matching *matching, uint32_t *is_region)
{
    struct ks_candidate *all = matching->all;
    for (uint32_t side = 0; side < 2; side++) {
        memset(is_region, 0, (matching->count + 1) * sizeof *is_region);
        for (size_t i = 0; i < matching->count; i++)
            if (all[i].side != side && all[i].row &&
                matching->rows[all[i].row - 1] == KS_BY_SOURCES &&
                ks_text_starts(all[i].item->layer, "{ForeignNode["))
                is_region[all[i].row] = true;
        for (size_t i = 0, previous = SIZE_MAX; i < matching->count; i++) {
            if (all[i].side != side || !all[i].row || all[i].order == KS_NULL ||
                ks_item_converts(all[i].item))
                continue;
            if (previous != SIZE_MAX && is_region[all[i].row] && all[previous].row == all[i].row)
                for (size_t between = previous + 1; between < i; between++)
                    if (has_nodes(&all[between]))
                        all[between].row = all[i].row;
            previous = i;
        }
    }
}

int ks_match_sources(struct ks_matching *matching, struct ks_error *err)
{
    struct search search = {matching, KS_SET(struct node),
                            calloc(matching->count + 1, sizeof(uint32_t)), .err = err};
    if (!search.parent)
        return ks_fail_memory(err);
    for (uint32_t i = 0; i < matching->count; i++)
        search.parent[i] = i;
    bool failed = visit_all(&search, count_layer) || visit_all(&search, join_node);
    for (size_t i = matching->count; !failed && i--;) {
        struct ks_candidate *root = &matching->all[root_of(search.parent, (uint32_t)i)];
        if (root->side != matching->all[i].side && !root->row)
            root->row = ks_matching_new_row(matching, KS_BY_SOURCES);
        matching->all[i].row = root->row;
    }
    if (!failed)
        fill_regions(matching, search.parent);
    free(search.parent);
    ks_set_free(&search.nodes);
    return failed ? -1 : 0;
}
