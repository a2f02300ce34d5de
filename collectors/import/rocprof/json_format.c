/* A JSON file of rocprofv3 as an import. */
#include "collectors/import/format.h"
#include "collectors/import/rocprof/json.h"
#include "collectors/import/rocprof/records.h"

static const char *keep_name(void *profile, const char *text, struct ks_error *err)
{
    return ks_profile_name(profile, text, err);
}

static int add_launch(void *profile, struct ks_form form, struct ks_when when, struct ks_error *err)
{
    return ks_profile_launch(profile, form, when, err);
}

static int add_call(void *profile, const char *name, struct ks_when when, struct ks_error *err)
{
    return ks_profile_call(profile, name, when, err);
}

static int add_range(void *profile, const char *name, bool started, struct ks_when when,
                     struct ks_error *err)
{
    return ks_profile_range(profile, name, started, when, err);
}

static int add_gpu(void *profile, int64_t id, const json_t *agent, struct ks_error *err)
{
    return ks_rocprof_gpu(profile, (struct ks_profile_gpu){.id = id}, agent, err);
}

static int read_json(struct ks_batch *batch, struct ks_source *source, struct ks_error *err)
{
    struct ks_profile profile;
    const struct ks_rocprof_sink sink = {&profile, keep_name, add_launch,
                                         add_call, add_range, add_gpu};
    bool failed = ks_profile_open(&profile, batch, "rocprof", err) ||
                  ks_rocprof_json_read(&sink, &source->window, err);
    profile.options.latency_method = "roctx_range";
    failed = failed || ks_profile_finish(&profile, err);
    ks_profile_close(&profile);
    return failed ? -1 : 0;
}

static bool claims(const json_t *sketch)
{
    return json_object_get(sketch, KS_ROCPROF_JSON_KEY);
}

const struct ks_import_format ks_rocprof_json_format = {
    .name = "rocprof_json",
    .claims_json = claims,
    .read = read_json,
};
