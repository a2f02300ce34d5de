/* One model, loaded into this process and bound to its inputs. A plan is an object:
 *
 *   library, model   paths
 *   inputs, outputs  as of ks_model_obtain
 *   by_name          as for ks_values_open
 *   threads, level   of the CPU provider; of the graph's optimisation
 *   dimensions       the sizes at which open dimensions are fixed, by their names
 *   cuda, tensorrt   the options of each provider that is used, as texts */
#ifndef KS_ONNXRUNTIME_SESSION_H
#define KS_ONNXRUNTIME_SESSION_H
#include "core/record.h"

struct ks_ort_session {
    const char *version;
    void *env, *session, *binding, *run_options, *allocator;
};

/* What else the session writes, in the current folder. */
enum { KS_ORT_PROFILES = 1, KS_ORT_SAVES_GRAPH = 2 };
#define KS_ORT_PROFILE_FILE "profile.json"
#define KS_ORT_GRAPH_FILE "optimized.onnx"

/* Close it whatever the result. */
int ks_ort_session_open(struct ks_ort_session *out, const json_t *plan, unsigned extras,
                        struct ks_error *err);
/* One inference, waited for. */
int ks_ort_session_run(int64_t *ns, const struct ks_ort_session *session, struct ks_error *err);
int ks_ort_session_end_profile(const struct ks_ort_session *session, struct ks_error *err);
void ks_ort_session_close(struct ks_ort_session *session);

/* marks_gpu.c. An NVTX range, if the build has NVTX. */
void ks_ort_mark_begin(const char *name);
void ks_ort_mark_end(void);
#endif
