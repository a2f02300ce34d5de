/* The parts of the driver of trtexec. `prepare` leaves in the state:
 *
 *   trtexec  as from ks_trtexec_open
 *   model    as from ks_model_obtain
 *   shapes   the value of --shapes; absent if the model fixes them all
 *   engines  for each build, its folder in the cache and the stamp of its engine */
#ifndef KS_TRTEXEC_H
#define KS_TRTEXEC_H
#include "collectors/tools/tool.h"
#include "core/set.h"

/* program.c. The second reads its help into a new object: path, env, version, major (0 if it does
 * not say), and flags (an object of those that it lists). */
int ks_trtexec_find(char out[PATH_MAX], const json_t *settings, struct ks_error *err);
int ks_trtexec_open(json_t **out, const char *path, const json_t *settings, struct ks_error *err);
bool ks_trtexec_has(const json_t *trtexec, const char *flag);

/* A command line in the making. The first failure is kept until it is used. */
struct ks_trtexec_line {
    const json_t *trtexec;
    json_t *flags;
    bool failed;
    struct ks_error why;
};
struct ks_trtexec_line ks_trtexec_line(const struct ks_drive *drive);
/* A flag that this trtexec lacks makes the run unsupported. */
KS_PRINTF(2) void ks_trtexec_add(struct ks_trtexec_line *line, const char *format, ...);
/* A flag that the result does not depend on is left out instead. */
void ks_trtexec_offer(struct ks_trtexec_line *line, const char *flag);
int ks_trtexec_check(const struct ks_trtexec_line *line, struct ks_error *err);

/* Executes the line, which it takes over. Of `how` it needs only `log`, and what else is unusual.
 */
int ks_trtexec_run(struct ks_drive *drive, struct ks_trtexec_line *line, struct ks_invocation how,
                   struct ks_error *err);

/* log.c. What a log says beyond what the importer keeps. */
struct ks_trtexec_log {
    int64_t parse_ns;
    bool graph_refused, has_error, no_memory;
    char quote[560]; /* the last few errors that tell a cause; without any, the last lines */
};
void ks_trtexec_scan(struct ks_trtexec_log *out, const char *path);

/* precision.c. The first says what a trtexec and a device cannot do, whatever the model. The second
 * obtains the model, and adds the flags of its precision and sparsity. */
int ks_trtexec_limits(json_t *unsupported, const json_t *trtexec, const struct ks_device *device,
                      struct ks_error *err);
int ks_trtexec_add_precision(struct ks_trtexec_line *line, struct ks_drive *drive,
                             struct ks_error *err);
int ks_trtexec_check_precision(const struct ks_drive *drive, const struct ks_run *built,
                               struct ks_error *err);

/* inputs.c. The first is for a build. The second writes files for an inference. */
int ks_trtexec_add_shapes(struct ks_trtexec_line *line, struct ks_drive *drive,
                          struct ks_error *err);
void ks_trtexec_add_inputs(struct ks_trtexec_line *line, struct ks_drive *drive);

/* inference.c */
int ks_trtexec_try(struct ks_drive *drive, const char *engine, struct ks_error *err);
int ks_trtexec_profile(struct ks_drive *drive, struct ks_error *err);
int ks_trtexec_time(struct ks_drive *drive, struct ks_error *err);

/* engines.c. The last reads what the builder said, with the files of a layer profile if given. */
int ks_trtexec_prepare(struct ks_drive *drive, struct ks_error *err);
int ks_trtexec_engine(char out[PATH_MAX], const struct ks_drive *drive, int64_t build,
                      struct ks_error *err);
int ks_trtexec_read_build(struct ks_run *out, const struct ks_drive *drive, int64_t build,
                          const char *layers, const char *profile, struct ks_error *err);

/* builds.c. How builds differ, layer by layer. It starts as 0. */
enum { KS_TRTEXEC_MAX_BUILDS = 16 };
struct ks_trtexec_builds {
    struct ks_set layers;
    size_t count;
    bool blind; /* a build lists no layers */
};
int ks_trtexec_builds_add(struct ks_trtexec_builds *builds, const struct ks_run *built,
                          struct ks_error *err);
int ks_trtexec_builds_report(struct ks_run_head *head, const struct ks_trtexec_builds *builds,
                             struct ks_error *err);
#endif
