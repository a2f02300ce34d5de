/* Makes rows from items, and gives them their causes and verdicts. */
#ifndef KS_EXPLAIN_ROWS_H
#define KS_EXPLAIN_ROWS_H
#include "analysis/explanation.h"

/* An item's place among base's and then test's. */
static inline size_t ks_item_position(const struct ks_breakdown side[2], size_t which,
                                      const struct ks_item *item)
{
    return (size_t)(item - side[which].items) + (which ? side[0].count : 0);
}

/* rows.c. `row_of` gives each item's row, by its position. Clear the rows whatever the result. */
int ks_rows_build(struct ks_work_rows *out, const struct ks_breakdown side[2],
                  const uint32_t *row_of, size_t row_count, struct ks_error *err);
void ks_row_side_add(struct ks_row_side *side, const struct ks_item *item);
int ks_rows_sort(struct ks_work_rows *rows, bool by_change, struct ks_error *err);
void ks_rows_clear(struct ks_work_rows *rows);

/* causes.c. Fills the rows' causes, and the explanation's sums of them. */
int ks_find_causes(struct ks_explanation *explanation, struct ks_error *err);

/* profiles.c. Fills `profiles`, and corrects the items' times. */
void ks_weigh_profiles(struct ks_explanation *of);

/* intervals.c. It needs the explanation's scale. */
int ks_rows_judge(struct ks_work_rows *rows, const struct ks_explanation *explanation,
                  struct ks_error *err);

/* groups.c. The names of the new rows are borrowed from the runs, or static. */
int ks_rows_group(struct ks_work_rows *out, const struct ks_explanation *explanation,
                  enum ks_grouping grouping, struct ks_error *err);

/* rows_json.c. Appends the members "rows", "rows_per" and "row_count", as the question asks. */
int ks_rows_write(struct ks_buf *out, const struct ks_explanation *explanation,
                  struct ks_error *err);
#endif
