#include "analysis/explain/rows.h"

#include "core/sort.h"

#include <math.h>

static int longer(const void *left, const void *right)
{
    const struct ks_item *a = *(const struct ks_item *const *)left,
                         *b = *(const struct ks_item *const *)right;
    return (a->ns < b->ns) - (a->ns > b->ns);
}

const struct ks_item *ks_side_lead(const struct ks_row_side *side)
{
    for (size_t i = 0; i < side->count; i++)
        if (!ks_item_converts(side->items[i]))
            return side->items[i];
    return side->count ? side->items[0] : NULL;
}

const struct ks_item *ks_row_lead(const struct ks_work_row *row)
{
    return ks_side_lead(&row->side[!row->side[0].count]);
}

static void finish(struct ks_work_row *row)
{
    for (int which = 0; which < 2; which++)
        ks_sort((void *)row->side[which].items, row->side[which].count, sizeof(void *), longer);
    const struct ks_item *lead = ks_row_lead(row);
    row->name = lead->layer ? lead->layer : lead->name;
    row->matched_by = KS_BY_GROUP;
    row->verdict = KS_INCOMPARABLE;
    row->speedup = row->reach = NAN;
}

int ks_rows_build(struct ks_work_rows *out, const struct ks_breakdown side[2],
                  const uint32_t *row_of, size_t row_count, struct ks_error *err)
{
    size_t count = side[0].count + side[1].count;
    *out = (struct ks_work_rows){calloc(row_count + 1, sizeof *out->rows), row_count,
                                 (const struct ks_item **)calloc(count + 1, sizeof(void *))};
    if (!out->rows || !out->items)
        return ks_fail_memory(err);
    for (size_t i = 0; i < count; i++)
        out->rows[row_of[i]].side[i >= side[0].count].count++;
    for (size_t i = 0, used = 0; i < 2 * row_count; i++) {
        struct ks_row_side *into = &out->rows[i / 2].side[i % 2];
        into->items = out->items + used;
        used += into->count;
        into->count = 0;
    }
    for (size_t i = 0; i < count; i++) {
        int which = i >= side[0].count;
        const struct ks_item *item = &side[which].items[which ? i - side[0].count : i];
        ks_row_side_add(&out->rows[row_of[i]].side[which], item);
    }
    for (size_t i = 0; i < row_count; i++)
        finish(&out->rows[i]);
    return 0;
}

void ks_row_side_add(struct ks_row_side *side, const struct ks_item *item)
{
    side->items[side->count++] = item;
    side->ns += item->ns;
    side->net_ns += item->net_ns;
    side->launches += item->launches;
}

struct rank {
    double change, size;
    size_t at;
};

static int higher(const void *left, const void *right)
{
    const struct rank *a = left, *b = right;
    return a->change != b->change ? (a->change < b->change) - (a->change > b->change)
                                  : (a->size < b->size) - (a->size > b->size);
}

/* Rows are large, so their ranks are sorted, and each row moves once. */
int ks_rows_sort(struct ks_work_rows *rows, bool by_change, struct ks_error *err)
{
    struct rank *ranks = calloc(rows->count + 1, sizeof *ranks);
    if (!ranks)
        return ks_fail_memory(err);
    for (size_t i = 0; i < rows->count; i++) {
        const struct ks_row_side *side = rows->rows[i].side;
        ranks[i] = (struct rank){by_change ? fabs(side[1].ns - side[0].ns) : 0,
                                 side[0].ns + side[1].ns, i};
    }
    ks_sort(ranks, rows->count, sizeof *ranks, higher);
    for (size_t start = 0; start < rows->count; start++) {
        struct ks_work_row first = rows->rows[start];
        for (size_t to = start, from; (from = ranks[to].at) != to; to = from) {
            rows->rows[to] = from == start ? first : rows->rows[from];
            ranks[to].at = to;
        }
    }
    free(ranks);
    return 0;
}

void ks_rows_clear(struct ks_work_rows *rows)
{
    free(rows->rows);
    free((void *)rows->items);
    *rows = (struct ks_work_rows){0};
}
