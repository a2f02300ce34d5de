/* ONNX Runtime, through its C API. */
#include "collectors/tools/onnxruntime/library.h"
#include "collectors/tools/onnxruntime/pass.h"
#include "collectors/tools/onnxruntime/session.h"
#include "collectors/tools/onnxruntime/steps.h"
#include "collectors/tools/tool.h"
#include "core/frame.h"

enum { AMPERE = 80, MAX_WARMUP = 20 };
static const int64_t warmup_ns = 100 * KS_MS;

static struct ks_ort_session session;

static int list_providers(json_t *facts, struct ks_error *err)
{
    char **names;
    int count, status = 0;
    if (ks_ort_check(ks_ort.GetAvailableProviders(&names, &count), "list its providers", err))
        return -1;
    for (int i = 0; i < count && !status; i++)
        status = ks_json_put(facts, names[i], json_true(), err);
    return ks_ort_check(ks_ort.ReleaseAvailableProviders(names, count), "list its providers", err)
               ? -1
               : status;
}

static int survey(struct ks_survey *survey, struct ks_error *err)
{
    static const struct ks_component_info info = {
        "onnxruntime", "the workload onnxruntime",
        "pip install onnxruntime (or onnxruntime-gpu) in the Python that the setting python names, "
        "or set onnxruntime to the path of libonnxruntime.so"};
    char path[PATH_MAX];
    const char *version = NULL;
    struct ks_error problem;
    if (ks_ort_find(path, survey->settings, &problem) || ks_ort_open(&version, path, &problem) ||
        list_providers(survey->facts, &problem)) {
        problem.code = KS_E_UNSUPPORTED;
        return ks_json_put(survey->facts, "problem", ks_frame_from_error(&problem), err)
                   ? -1
                   : ks_probe_note(&survey->probe, &info, NULL, NULL, &problem, err);
    }
    for (size_t i = 0; i < survey->probe.devices.count; i++) {
        struct ks_device *device = ks_list_at(&survey->probe.devices, i);
        if (device->libraries &&
            ks_json_put(device->libraries, "onnxruntime", json_string(path), err))
            return -1;
    }
    return ks_json_put(survey->facts, "path", json_string(path), err)
               ? -1
               : ks_probe_note(&survey->probe, &info, path, version, NULL, err);
}

static bool supports(json_t *unsupported, const struct ks_survey *survey,
                     const struct ks_device *device, struct ks_error *why)
{
    bool gpu = device->kind == KS_DEVICE_GPU, old = gpu && device->compute_capability < AMPERE;
    if (ks_frame_check(json_object_get(survey->facts, "problem"), why))
        return false;
    if (gpu && !json_object_get(survey->facts, ks_ort_provider_name("cuda"))) {
        ks_error_set(why, KS_E_UNSUPPORTED,
                     "%.300s was built without the CUDA provider; install "
                     "onnxruntime-gpu[cuda,cudnn] in place "
                     "of onnxruntime",
                     ks_json_text(survey->facts, "path"));
        return false;
    }
    const struct {
        bool applies;
        const char *choice, *reason;
    } limits[] = {
        {gpu, "provider=cpu", "the provider cpu runs on the device cpu, not on a GPU"},
        {!gpu, "provider=cuda", "the provider cuda needs an NVIDIA GPU as the device"},
        {!gpu, "provider=tensorrt", "the provider tensorrt needs an NVIDIA GPU as the device"},
        {gpu && !json_object_get(survey->facts, ks_ort_provider_name("tensorrt")),
         "provider=tensorrt", "this ONNX Runtime was built without the TensorRT provider"},
        {!gpu, "precision=tf32", "tf32 needs an NVIDIA GPU as the device"},
        {old, "precision=tf32", "tf32 needs compute capability 8.0"},
        {old, "precision=bf16", "bf16 needs compute capability 8.0"},
        {old, "sparsity=2:4", "sparse kernels need compute capability 8.0"},
    };
    for (size_t i = 0; i < KS_COUNT(limits); i++)
        if (limits[i].applies &&
            ks_json_put(unsupported, limits[i].choice, json_string(limits[i].reason), why))
            return false;
    return true;
}

/* A process reads its library path as it starts, and NVIDIA's libraries their variables only once.
 * So on a GPU the worker starts again with the plan's, and takes up the same request. */
static int start_again(const struct ks_drive *drive, json_t *env, struct ks_error *err)
{
    json_auto_t *argv = NULL, *request = json_copy((json_t *)drive->request);
    return ks_json_put(request, "resumed", json_true(), err) ||
                   ks_ort_own_command(&argv, "resume", request, err)
               ? -1
               : ks_tool_become(drive, argv, env, err);
}

static void unload(void)
{
    ks_ort_session_close(&session);
}

static int load(json_t **reply, struct ks_drive *drive, struct ks_error *err)
{
    const json_t *plan = json_object_get(drive->state, "plan");
    if (drive->device.kind == KS_DEVICE_GPU && !json_object_get(drive->request, "resumed"))
        return start_again(drive, json_object_get(plan, "env"), err);
    int64_t first_ns = 0, ns = 0, spent_ns = 0;
    int status =
        ks_ort_session_open(&session, plan, 0, err) || ks_ort_session_run(&first_ns, &session, err);
    /* The second inference still allocates: it is the first with a planned pattern of memory. */
    for (int i = 0; !status && (i < 2 || (i < MAX_WARMUP && spent_ns < warmup_ns)); i++) {
        status = ks_ort_session_run(&ns, &session, err);
        spent_ns += ns;
    }
    if (status) {
        unload();
        return -1;
    }
    *reply = json_pack("{sI ss s{ss} s{sI}}", "iteration_ns", (json_int_t)ns, "latency_method",
                       "host_clock", "environment", "onnxruntime", session.version, "figures",
                       "first_inference_ns", (json_int_t)first_ns);
    return 0;
}

static int iterate(struct ks_ints *samples_ns, int64_t warmup, int64_t count, struct ks_error *err)
{
    for (int64_t i = -warmup, ns; i < count; i++)
        if (ks_ort_session_run(&ns, &session, err) || (i >= 0 && ks_ints_push(samples_ns, ns, err)))
            return -1;
    return 0;
}

const struct ks_driver ks_onnxruntime_driver = {
    .workload = "onnxruntime",
    .survey = survey,
    .supports = supports,
    .prepare = ks_ort_prepare,
    .profile = ks_ort_profile,
    .load = load,
    .iterate = iterate,
    .unload = unload,
};
