/* benchmark_app's performance counters as a run's layers. They come in a block for each request,
 * and a layer's time is its mean over the blocks in which it was executed. */
#ifndef KS_OPENVINO_LAYERS_H
#define KS_OPENVINO_LAYERS_H
#include "collectors/import/batch.h"
#include "core/set.h"

enum ks_openvino_status { KS_OPENVINO_NO_STATUS, KS_OPENVINO_EXECUTED, KS_OPENVINO_SKIPPED };
enum ks_openvino_status ks_openvino_status_of(const char *text);

struct ks_openvino_row {
    const char *name, *type, *implementation;
    enum ks_openvino_status status;
    int64_t time_ns;
};

struct ks_openvino_layers {
    struct ks_batch *batch;
    struct ks_run *run;
    struct ks_set names, sums;
    struct ks_buf key;
    int64_t block, rows, block_rows, block_ns;
    bool sorted;  /* by time, so that the order of execution is lost */
    bool partial; /* rows are known to be missing */
    bool closed;  /* some block had its total */
    bool cut_names;
};

void ks_openvino_layers_begin(struct ks_openvino_layers *layers, struct ks_batch *batch,
                              struct ks_run *run);
int ks_openvino_layers_add(struct ks_openvino_layers *layers, struct ks_openvino_row row,
                           struct ks_error *err);
/* Ends a block, if one is open. `total_ns` is its printed total, or KS_NULL. */
void ks_openvino_layers_close(struct ks_openvino_layers *layers, int64_t total_ns);
int ks_openvino_layers_end(struct ks_openvino_layers *layers, struct ks_error *err);
void ks_openvino_layers_free(struct ks_openvino_layers *layers); /* accepts all zeros */
#endif
