#include "analysis/explain/matching.h"

#include <stdlib.h>

/* Where a row starts on each side, as 1 + a position among the candidates. */
struct anchor {
    uint32_t at[2], before;
    bool kept;
};

/* Keeps a longest chain of rows whose starts rise on both sides. `ends[n]` is the row that ends the
 * best chain of n + 1 so far. */
static void keep_chain(struct anchor *anchors, uint32_t *ends, const struct ks_matching *matching)
{
    size_t length = 0;
    int along = matching->longer_side, across = !along;
    for (size_t i = 0; i < matching->count; i++) {
        uint32_t row = matching->all[i].row;
        if (!row || anchors[row].at[along] != i + 1 || !anchors[row].at[across])
            continue;
        size_t low = 0, high = length;
        while (low < high) {
            size_t middle = (low + high) / 2;
            if (anchors[ends[middle]].at[across] < anchors[row].at[across])
                low = middle + 1;
            else
                high = middle;
        }
        anchors[row].before = low ? ends[low - 1] : 0;
        ends[low] = row;
        length += low == length;
    }
    for (uint32_t row = length ? ends[length - 1] : 0; row; row = anchors[row].before)
        anchors[row].kept = true;
}

int ks_find_gaps(struct ks_matching *matching, struct ks_error *err)
{
    struct anchor *anchors = calloc(matching->row_count + 1, sizeof *anchors);
    uint32_t *ends = calloc(matching->row_count + 1, sizeof *ends), passed[2] = {0};
    bool failed = !anchors || !ends;
    for (size_t i = matching->count; !failed && i--;) {
        const struct ks_candidate *each = &matching->all[i];
        /* A conversion may move without the work around it moving. */
        if (each->order != KS_NULL && each->item->launches > 0 && !ks_item_converts(each->item))
            anchors[each->row].at[each->side] = (uint32_t)i + 1;
    }
    if (!failed)
        keep_chain(anchors, ends, matching);
    for (size_t i = 0; !failed && i < matching->count; i++) {
        struct ks_candidate *each = &matching->all[i];
        const struct anchor *anchor = &anchors[each->row];
        passed[each->side] += anchor->kept && anchor->at[each->side] == i + 1;
        each->gap = passed[each->side];
    }
    free(anchors);
    free(ends);
    return failed ? ks_fail_memory(err) : 0;
}
