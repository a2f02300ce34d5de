/* Builds engines, and keeps each in the cache with what the builder said of it. */
#include "collectors/import/batch.h"
#include "collectors/tools/cache.h"
#include "collectors/tools/tensorrt/trtexec.h"
#include "core/absorb.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define ENGINE "engine.plan"
#define LOG "build.log"
#define LAYERS "layers.json"

struct recipe {
    struct ks_drive *drive;
    json_t *flags; /* all that the engine depends on */
    int64_t build;
};

static const char *within(char out[PATH_MAX], const char *folder, const char *name)
{
    if (snprintf(out, PATH_MAX, "%s/%s", folder, name) >= PATH_MAX)
        *out = '\0';
    return out;
}

/* Tells a file from one that took its place. KS_NULL if it is missing or empty. */
static int64_t stamp_of(const char *path)
{
    struct stat info;
    if (stat(path, &info) || !info.st_size)
        return KS_NULL;
    return info.st_mtim.tv_sec * KS_S + info.st_mtim.tv_nsec;
}

/* No timing cache is named, so each build times all its tactics itself. */
static int make(const char *folder, void *context, struct ks_error *err)
{
    const struct recipe *recipe = context;
    struct ks_trtexec_line line = ks_trtexec_line(recipe->drive);
    char engine[PATH_MAX], path[PATH_MAX];
    ks_trtexec_add(&line, "--onnx=%s",
                   ks_json_text(json_object_get(recipe->drive->state, "model"), "path"));
    if (json_array_extend(line.flags, recipe->flags))
        line.failed = ks_fail_memory(&line.why);
    ks_trtexec_add(&line, "--saveEngine=%s", within(engine, folder, ENGINE));
    if (ks_trtexec_has(line.trtexec, "--exportLayerInfo"))
        ks_trtexec_add(&line, "--exportLayerInfo=%s", within(path, folder, LAYERS));
    printf("trtexec: making build %" PRId64 " of the engine\n", recipe->build);
    fflush(stdout);
    if (ks_trtexec_run(recipe->drive, &line,
                       (struct ks_invocation){.log = within(path, folder, LOG), .quiet = true},
                       err)) {
        unlink(engine);
        return -1;
    }
    return stamp_of(engine) == KS_NULL
               ? ks_fail(err, KS_E_FAILED, "trtexec passed, but saved no engine")
               : 0;
}

/* The key cannot hold all that an engine needs, such as the driver and an undamaged disk. */
static int renew_if_stale(bool *made, const char *folder, struct recipe *recipe,
                          struct ks_error *err)
{
    char path[PATH_MAX];
    int lock = open(within(path, folder, "lock"), O_CREAT | O_RDWR | O_CLOEXEC, 0600);
    int status =
        lock < 0 || flock(lock, LOCK_EX)
            ? ks_fail(err, KS_E_FAILED, "cannot lock the cached engine: %s", strerror(errno))
            : 0;
    if (!status && ks_trtexec_try(recipe->drive, within(path, folder, ENGINE), err)) {
        struct ks_error why = *err;
        *made = why.code == KS_E_FAILED;
        if (*made)
            unlink(path);
        status = !*made || make(folder, recipe, err) ||
                 ks_run_note(&recipe->drive->run->head, "rebuilt", err,
                             "The cached engine no longer ran, so it was built again (%s).",
                             why.message);
    }
    if (lock >= 0)
        close(lock);
    return status ? -1 : 0;
}

static int obtain(bool *made, struct recipe *recipe, struct ks_error *err)
{
    struct ks_drive *drive = recipe->drive;
    const json_t *trtexec = json_object_get(drive->state, "trtexec");
    /* Of the help only the flags count, since its text can begin with the time of day. */
    json_t *key = json_pack(
        "{sO sO sO sO ss? so sI}", "tensorrt", json_object_get(trtexec, "version"), "help",
        json_object_get(trtexec, "flags"), "model",
        json_object_get(json_object_get(drive->state, "model"), "identity"), "flags", recipe->flags,
        "gpu", drive->device.model, "compute_capability",
        ks_json_from_int(drive->device.compute_capability), "build", (json_int_t)recipe->build);
    char folder[PATH_MAX], path[PATH_MAX];
    if (!key)
        return ks_fail_memory(err);
    if (ks_cache_get(folder, made, drive, key, make, recipe, err) ||
        (!*made && renew_if_stale(made, folder, recipe, err)))
        return -1;
    return ks_json_push(json_object_get(drive->state, "engines"),
                        json_pack("{ss sI}", "folder", folder, "stamp",
                                  (json_int_t)stamp_of(within(path, folder, ENGINE))),
                        err);
}

static const json_t *entry_of(const struct ks_drive *drive, int64_t build)
{
    return json_array_get(json_object_get(drive->state, "engines"), (size_t)build);
}

/* Another build of it would not be the engine that the layers and the earlier rounds describe. */
int ks_trtexec_engine(char out[PATH_MAX], const struct ks_drive *drive, int64_t build,
                      struct ks_error *err)
{
    const json_t *entry = entry_of(drive, build);
    if (entry &&
        stamp_of(within(out, ks_json_text(entry, "folder"), ENGINE)) == ks_json_int(entry, "stamp"))
        return 0;
    return ks_fail(
        err, KS_E_FAILED,
        "the engine left the cache while it was in use; the setting cache_mb makes room");
}

/* The importer keeps files apart whose lists of layers differ much. A plan names compiled regions
 * and the reports name their kernels, yet here all are known to be of one engine. */
static int read_apart(struct ks_run *out, const char *const *paths, struct ks_error *err)
{
    struct ks_run log;
    ks_run_init(&log);
    bool failed = ks_tool_read(&log, (const char *[]){paths[0], NULL}, err) ||
                  ks_tool_read(out, paths + 1, err);
    if (!failed && log.tactics.count)
        ks_run_swap_part(out, &log, KS_PART_TACTICS);
    if (!failed) {
        ks_list_free(&log.tactics);
        failed = ks_run_absorb(out, &log, err) ||
                 ks_run_update(&out->head.figures, log.head.figures, err);
    }
    ks_run_clear(&log);
    return failed ? -1 : 0;
}

int ks_trtexec_read_build(struct ks_run *out, const struct ks_drive *drive, int64_t build,
                          const char *layers, const char *profile, struct ks_error *err)
{
    char log[PATH_MAX], built[PATH_MAX];
    if (ks_trtexec_engine(log, drive, build, err))
        return -1;
    const char *folder = ks_json_text(entry_of(drive, build), "folder");
    const char *paths[4] = {within(log, folder, LOG)}, **next = paths + 1;
    if (!layers || stamp_of(layers) == KS_NULL)
        layers = within(built, folder, LAYERS);
    if (stamp_of(layers) != KS_NULL)
        *next++ = layers;
    *next = profile;
    if (ks_tool_read(out, paths, err) && (!paths[1] || read_apart(out, paths, err)))
        return -1;
    /* The rest is of the device that made the engine, which may be another of its model. */
    json_t *version =
        json_pack("{sO*}", "tensorrt", json_object_get(out->head.environment, "tensorrt"));
    json_decref(out->head.environment);
    out->head.environment = version;
    json_object_del(out->head.figures, "load_ns");
    json_object_del(out->head.notes, "builds");
    return 0;
}

static int keep_first(struct ks_drive *drive, struct ks_run *built, struct ks_error *err)
{
    char path[PATH_MAX];
    struct ks_trtexec_log log;
    ks_trtexec_scan(&log, within(path, ks_json_text(entry_of(drive, 0), "folder"), LOG));
    return ks_trtexec_check_precision(drive, built, err) || ks_tool_keep(drive, built, err) ||
                   ks_put_int(&drive->run->head.figures, "read_ns", log.parse_ns, err)
               ? -1
               : 0;
}

static int build_all(struct ks_drive *drive, json_t *flags, struct ks_error *err)
{
    int64_t count = ks_clamp(ks_json_int(drive->params, "builds"), 1, KS_TRTEXEC_MAX_BUILDS),
            cached = 0;
    struct ks_trtexec_builds builds = {0};
    bool failed = ks_json_put(drive->state, "engines", json_array(), err) ||
                  ks_json_put(drive->state, "builds", json_integer(count), err);
    for (int64_t build = 0; build < count && !failed; build++) {
        struct ks_run built;
        bool made = true;
        ks_run_init(&built);
        failed = obtain(&made, &(struct recipe){drive, flags, build}, err) ||
                 ks_trtexec_read_build(&built, drive, build, NULL, NULL, err) ||
                 ks_trtexec_builds_add(&builds, &built, err) ||
                 (!build && keep_first(drive, &built, err));
        cached += !made;
        ks_run_clear(&built);
    }
    failed = failed || (count > 1 && ks_trtexec_builds_report(&drive->run->head, &builds, err)) ||
             ks_put_int(&drive->run->head.figures, "cached_builds", cached, err);
    ks_set_free(&builds.layers);
    return failed ? -1 : 0;
}

static void add_builder_flags(struct ks_trtexec_line *line, const struct ks_drive *drive)
{
    int64_t level = ks_json_int(drive->params, "optimization_level"),
            workspace = ks_json_int(drive->params, "workspace_mb"),
            major = ks_json_int(line->trtexec, "major");
    if (level != KS_NULL)
        ks_trtexec_add(line, "--builderOptimizationLevel=%" PRId64, level);
    /* A bare number is MiB in every version. From 10, "MiB" would be read as bytes. */
    if (workspace != KS_NULL)
        ks_trtexec_add(line, "--memPoolSize=workspace:%" PRId64, workspace);
    /* Before 10, two streams cannot otherwise use one range of shapes. */
    if (major && major < 10 && ks_json_int(drive->params, "requests") > 1 &&
        ks_json_text(drive->state, "shapes"))
        ks_trtexec_add(line, "--preview=+profileSharing0806");
    ks_trtexec_offer(line, "--profilingVerbosity=detailed");
    ks_trtexec_offer(line, "--verbose");
    ks_trtexec_add(line, "--skipInference");
}

int ks_trtexec_prepare(struct ks_drive *drive, struct ks_error *err)
{
    /* A job has no PATH, so it takes the one that the survey found; that may have been upgraded. */
    const char *path = ks_json_text(drive->device.libraries, "trtexec");
    json_t *trtexec;
    if (!path)
        return ks_fail(err, KS_E_UNSUPPORTED, "trtexec was not found; see kernscope doctor");
    if (ks_trtexec_open(&trtexec, path, drive->settings, err) ||
        ks_json_put(drive->state, "trtexec", trtexec, err) ||
        ks_put_text(&drive->run->head.environment, "tensorrt", ks_json_text(trtexec, "version"),
                    err))
        return -1;
    struct ks_trtexec_line line = ks_trtexec_line(drive);
    json_auto_t *flags = line.flags;
    if (ks_trtexec_add_precision(&line, drive, err) || ks_trtexec_add_shapes(&line, drive, err))
        return -1;
    add_builder_flags(&line, drive);
    return ks_trtexec_check(&line, err) ? -1 : build_all(drive, flags, err);
}
