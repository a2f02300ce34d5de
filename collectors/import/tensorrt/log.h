/* One invocation in a TensorRT log while it is read, and the parts of its reader. */
#ifndef KS_TRT_LOG_H
#define KS_TRT_LOG_H
#include "collectors/import/batch.h"
#include "collectors/import/tensorrt/line.h"
#include "collectors/import/tensorrt/words.h"
#include "core/set.h"

/* A tactic that the builder tried. Its texts come from ks_trt_keep, so pointers can be compared. */
struct ks_trt_candidate {
    const char *layer, *runner, *formats, *name, *reason;
    uint64_t id;
    int64_t time_ns, workspace_bytes;
    uint32_t rank; /* by time, within its layer */
    enum ks_tactic_status status;
    bool won;    /* the builder's pick for its combination of formats */
    bool myelin; /* a row of the compiler's tables, of which the plan says nothing */
    bool chosen, fastest;
};

/* Of a layer's first input and first output. */
struct ks_trt_formats {
    struct ks_trt_layout in, out;
};

/* The making of one engine. */
struct ks_trt_build {
    struct ks_trt_candidate *candidates;
    size_t count, capacity, left_out;
    struct ks_list plan;                 /* of layers */
    struct ks_trt_formats *plan_formats; /* for each of them */
    size_t plan_capacity;
    struct ks_set sparsity; /* the reports, by their list of eligible layers */
    struct ks_trt_report *last_report;
    bool ended;
};

struct ks_trt_log;
/* Reads a line that has the rule's mark. `rest` follows the mark, and the line may be changed. */
struct ks_trt_rule {
    const char *mark; /* NULL ends a table */
    bool anywhere;    /* otherwise the message begins with it */
    int (*read)(struct ks_trt_log *log, char *rest, struct ks_error *err);
};

struct ks_trt_log {
    struct ks_batch *batch;
    struct ks_run *run;
    struct ks_trt_line line;
    /* While set, it gets each line first. 1: it took the line. 0: it did not. -1: an error. */
    int (*block)(struct ks_trt_log *log, struct ks_error *err);
    struct ks_set texts;
    size_t text_bytes;
    unsigned sections; /* those of trtexec's output that were seen */

    struct {
        json_t *inputs; /* the dimensions, by name */
        int64_t implicit_batch;
        bool loaded, build_only, explicit_batch;
    } settings;
    struct {
        const char *heading; /* in version 7, the figure that the next lines are about */
        int64_t queries, iterations;
        double qps;
        bool name_first, has_median;
    } summary;
    struct {
        enum { KS_TRT_NO_VERDICT, KS_TRT_PASSED, KS_TRT_FAILED } verdict;
        bool banner, building, awaits_plan, built, tactic_skipped;
        const char *error, *no_memory; /* the first of each since an engine was last made */
    } outcome;

    struct ks_trt_build build, earlier; /* `earlier` is the last one before it with a plan */
    int64_t builds;
    struct {
        const char *formats, *layer, *runner, *next_name, *myelin_op;
        size_t first; /* the position of its first candidate */
        bool next_is_kernel, version_7;
    } trial;
    struct ks_set names;      /* of tactics, by id */
    struct ks_set metadata;   /* by layer */
    struct ks_list inspected; /* the layers of --dumpLayerInfo */
};

/* The one copy of a text, which lasts as long as the invocation is read. NULL is a failure. */
const char *ks_trt_keep(struct ks_trt_log *log, const char *text, struct ks_error *err);

/* settings.c. The second returns as a block does. */
int ks_trt_read_banner(struct ks_trt_log *log, char *banner, struct ks_error *err);
int ks_trt_read_setting(struct ks_trt_log *log, struct ks_error *err);
int ks_trt_finish_settings(struct ks_trt_log *log, struct ks_error *err);

/* summary.c. The first returns as a block does. */
int ks_trt_read_summary(struct ks_trt_log *log, struct ks_error *err);
int ks_trt_finish_summary(struct ks_trt_log *log, struct ks_error *err);

/* table.c */
extern const struct ks_trt_rule ks_trt_table_rules[];
int ks_trt_finish_table(struct ks_trt_log *log, struct ks_error *err);

/* outcome.c. It looks at every line, and changes none. */
int ks_trt_watch_outcome(struct ks_trt_log *log, struct ks_error *err);
int ks_trt_finish_outcome(struct ks_trt_log *log, struct ks_error *err);

/* candidates.c. A name is NULL if the log gives none, and `layer` may be NULL. */
extern const struct ks_trt_rule ks_trt_candidate_rules[];
int ks_trt_tactic_name(const char **out, struct ks_trt_log *log, const char *layer,
                       const char *runner, uint64_t id, struct ks_error *err);
/* Small ids repeat across runners; the others are hashes. */
static inline bool ks_trt_id_is_hash(uint64_t id)
{
    return id > UINT32_MAX;
}

/* build.c. A line that belongs to a build calls the first, which may begin another. */
void ks_trt_in_build(struct ks_trt_log *log);
void ks_trt_build_clear(struct ks_trt_build *build);
int ks_trt_finish_build(struct ks_trt_log *log, struct ks_error *err);

/* choice.c. The first keeps each layer's fastest candidates, as many as fit. */
int ks_trt_thin(struct ks_trt_build *build, size_t rows, size_t bytes, struct ks_error *err);
int ks_trt_list_tactics(struct ks_trt_log *log, struct ks_error *err);

/* plan.c */
extern const struct ks_trt_rule ks_trt_plan_rules[];

/* sparsity.c */
extern const struct ks_trt_rule ks_trt_sparsity_rules[];
int ks_trt_finish_sparsity(struct ks_trt_log *log, struct ks_error *err);
struct ks_trt_report {
    const char *eligible_names, *chosen_names;
    int64_t eligible, chosen;
    bool repeats_differ;
};
#endif
