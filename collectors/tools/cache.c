/* An entry is a folder named by its key's hash, whose time of change is that of its last use. While
 * it is made or removed it is a draft, whose name goes on after the hash, and a worker holds the
 * byte of the lock file that the hash points to. So a draft whose byte is free has been abandoned.
 */
#include "collectors/tools/cache.h"

#include "collectors/tools/usage.h"
#include "core/clock.h"
#include "core/paths.h"
#include "core/record.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>
#include <xxhash.h>

enum { NAME_LENGTH = KS_DIGEST_SIZE - 1, LOCK_DIGITS = 15 };
/* A job asks for an entry when it starts a point, and reads it until that point ends. */
static const int64_t in_use_ns = 6 * KS_S * 3600;
/* A cache that is over its size leaves so much of the disk to the store. */
static const int64_t reserve_bytes = INT64_C(2) << 30;

struct cache {
    char root[PATH_MAX - 2 * NAME_MAX];
    int locks;
    int64_t limit_bytes;
};

struct entry {
    char name[KS_DIGEST_SIZE];
    int64_t used_ns, bytes;
};

int ks_cache_digest(char out[KS_DIGEST_SIZE], const json_t *value, struct ks_error *err)
{
    char *text = json_dumps(value, JSON_SORT_KEYS | JSON_COMPACT | JSON_ENCODE_ANY);
    if (!text)
        return ks_fail_memory(err);
    XXH128_hash_t hash = XXH3_128bits(text, strlen(text));
    snprintf(out, KS_DIGEST_SIZE, "%016" PRIx64 "%016" PRIx64, hash.high64, hash.low64);
    free(text);
    return 0;
}

static int trouble(const char *path, struct ks_error *err)
{
    return ks_fail(err, errno == ENOSPC || errno == EDQUOT ? KS_E_NO_SPACE : KS_E_FAILED,
                   "cannot write to the cache at %.400s: %s", path, strerror(errno));
}

static int set_lock(const struct cache *cache, const char *name, int command, short type)
{
    char digits[LOCK_DIGITS + 1] = "";
    memcpy(digits, name, LOCK_DIGITS);
    struct flock range = {.l_type = type, .l_start = strtoll(digits, NULL, 16), .l_len = 1};
    int status;
    while ((status = fcntl(cache->locks, command, &range)) && errno == EINTR)
        continue;
    return status;
}

static int flush(const char *path)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    if (fd < 0)
        return 0;
    int status = fsync(fd);
    close(fd);
    return status;
}

/* All under the folder, and then the folder, until one fails. */
static int flush_all(const char *folder)
{
    FTS *tree = fts_open((char *[]){(char *)folder, NULL}, FTS_PHYSICAL | FTS_NOCHDIR, NULL);
    int status = tree ? 0 : -1;
    for (FTSENT *found; !status && (found = fts_read(tree));)
        status = found->fts_info == FTS_D ? 0 : flush(found->fts_path);
    int reason = errno;
    if (tree)
        fts_close(tree);
    errno = reason;
    return status;
}

static int64_t last_use_ns(const char *folder)
{
    struct stat info;
    return lstat(folder, &info) ? KS_NULL : info.st_mtim.tv_sec * KS_S + info.st_mtim.tv_nsec;
}

/* Removes a draft, or an entry that is not in use. False if another worker holds it. */
static bool discard(const struct cache *cache, const char *name)
{
    char path[PATH_MAX], draft[PATH_MAX];
    if (set_lock(cache, name, F_OFD_SETLK, F_WRLCK))
        return false;
    snprintf(path, sizeof path, "%s/%s", cache->root, name);
    snprintf(draft, sizeof draft, "%s/%s%s", cache->root, name, name[NAME_LENGTH] ? "" : ".old");
    bool goes =
        name[NAME_LENGTH] || (last_use_ns(path) < ks_wall_ns() - in_use_ns && !rename(path, draft));
    if (goes)
        ks_path_remove_all(draft);
    set_lock(cache, name, F_OFD_SETLK, F_UNLCK);
    return goes;
}

static int by_use(const void *a, const void *b)
{
    return ks_order(((const struct entry *)a)->used_ns, ((const struct entry *)b)->used_ns);
}

/* Returns the bytes that stay. The caller holds no lock. */
static int64_t tidy(const struct cache *cache)
{
    struct entry *entries = NULL;
    size_t count = 0, capacity = 0;
    int64_t total = 0;
    struct ks_error ignored;
    DIR *listing = opendir(cache->root);
    for (const struct dirent *found; listing && (found = readdir(listing));) {
        const char *name = found->d_name;
        char path[PATH_MAX];
        if (strspn(name, "0123456789abcdef") != NAME_LENGTH)
            continue;
        if (name[NAME_LENGTH]) {
            discard(cache, name);
            continue;
        }
        struct entry *grown = ks_array_grow(entries, count, &capacity, sizeof *grown, &ignored);
        if (!grown)
            break;
        entries = grown;
        snprintf(path, sizeof path, "%s/%s", cache->root, name);
        entries[count] = (struct entry){"", last_use_ns(path), ks_usage_disk(path, NULL)};
        memcpy(entries[count].name, name, NAME_LENGTH);
        total += entries[count++].bytes;
    }
    if (listing)
        closedir(listing);
    if (count)
        qsort(entries, count, sizeof *entries, by_use);
    for (size_t i = 0; i < count && total > cache->limit_bytes; i++)
        total -= discard(cache, entries[i].name) ? entries[i].bytes : 0;
    free(entries);
    return total;
}

static int check_room(const struct cache *cache, int64_t held_bytes, struct ks_error *err)
{
    struct statvfs disk;
    if (held_bytes <= cache->limit_bytes || statvfs(cache->root, &disk) ||
        (int64_t)(disk.f_bavail * disk.f_frsize) >= reserve_bytes)
        return 0;
    return ks_fail(err, KS_E_NO_SPACE,
                   "the disk is nearly full, and all %" PRId64
                   " MB in %.400s were used in the last "
                   "hours; free some space, or empty that folder while no job runs",
                   held_bytes >> 20, cache->root);
}

/* The key is left in the entry, for an operator to see what it is. */
static int fill(const char *folder, const json_t *key, ks_cache_maker *make, void *context,
                struct ks_error *err)
{
    char draft[PATH_MAX], label[PATH_MAX + 32];
    if (snprintf(draft, sizeof draft, "%s.XXXXXX", folder) >= PATH_MAX || !mkdtemp(draft))
        return trouble(folder, err);
    snprintf(label, sizeof label, "%s/cache-key.json", draft);
    int status = make(draft, context, err);
    if (!status && (json_dump_file(key, label, JSON_SORT_KEYS | JSON_INDENT(1) | JSON_ENCODE_ANY) ||
                    flush_all(draft) || rename(draft, folder)))
        status = trouble(folder, err);
    if (status)
        ks_path_remove_all(draft);
    return status;
}

int ks_cache_get(char folder[PATH_MAX], bool *made, const struct ks_drive *drive, json_t *key,
                 ks_cache_maker *make, void *context, struct ks_error *err)
{
    json_auto_t *owned = key;
    char name[KS_DIGEST_SIZE];
    int64_t limit_mb = ks_json_int(drive->settings, "cache_mb");
    struct cache cache = {.limit_bytes = limit_mb > 0 ? limit_mb << 20 : INT64_MAX};
    if (!drive->cache || *drive->cache != '/' ||
        snprintf(cache.root, sizeof cache.root, "%s", drive->cache) >= (int)sizeof cache.root)
        return ks_fail(err, KS_E_FAILED, "the cache has no folder, or its path is too long");
    if (ks_cache_digest(name, owned, err) || ks_path_make_folders(cache.root, err))
        return -1;
    snprintf(folder, PATH_MAX, "%s/lock", cache.root);
    if ((cache.locks = open(folder, O_RDWR | O_CREAT | O_CLOEXEC, 0600)) < 0)
        return trouble(folder, err);
    snprintf(folder, PATH_MAX, "%s/%s", cache.root, name);

    int status = access(folder, F_OK) ? check_room(&cache, tidy(&cache), err) : 0;
    if (!status && set_lock(&cache, name, F_OFD_SETLKW, F_WRLCK))
        status = trouble(folder, err);
    bool missing = !status && access(folder, F_OK);
    if (missing)
        status = fill(folder, owned, make, context, err);
    if (!status && utimensat(AT_FDCWD, folder, NULL, 0))
        status = trouble(folder, err);
    set_lock(&cache, name, F_OFD_SETLK, F_UNLCK);
    if (!status)
        tidy(&cache);
    close(cache.locks);
    if (made)
        *made = missing && !status;
    return status;
}
