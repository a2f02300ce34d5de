/* The tables of one file as text, held whole: any cell may settle how another is read. */
#ifndef KS_TABLE_GRID_H
#define KS_TABLE_GRID_H
#include "collectors/import/table/locate.h"
#include "core/set.h"

enum { KS_MAX_TABLE_COLUMNS = 256 };

struct ks_grid_row {
    int64_t line;
    const char **cells; /* as many as its table is wide */
};

struct ks_grid {
    const char *title; /* the Markdown heading above it, or NULL */
    size_t width;
    struct ks_grid_row header, *rows;
    size_t count, capacity;
};

struct ks_grids {
    struct ks_grid *at;
    size_t count, capacity, cells, bytes;
    struct ks_set texts;
};

/* `grids` starts as zeros. Free it after a failure too. */
int ks_grids_read(struct ks_grids *grids, struct ks_batch *batch, struct ks_source *source,
                  struct ks_location location, struct ks_error *err);
void ks_grids_free(struct ks_grids *grids);
#endif
