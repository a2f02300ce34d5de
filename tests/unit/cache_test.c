#include "collectors/tools/cache.h"
#include "collectors/tools/model.h"
#include "tests/unit/support.h"

#include <fcntl.h>
#include <ftw.h>
#include <glob.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { ENTRY_BYTES = 400 << 10 }; /* the cache has room for two */

static char root[64];
static struct ks_drive drive = {.cache = root};

static int open_cache(void **state)
{
    (void)state;
    snprintf(root, sizeof root, "/tmp/kernscope-cache-XXXXXX");
    drive.settings = parse("{'cache_mb': 1}");
    return !mkdtemp(root);
}

static int remove_one(const char *path, const struct stat *info, int kind, struct FTW *place)
{
    (void)info, (void)kind, (void)place;
    return remove(path);
}

static int close_cache(void **state)
{
    (void)state;
    json_decref((json_t *)drive.settings);
    return nftw(root, remove_one, 8, FTW_DEPTH | FTW_PHYS);
}

static int add_file(const char *folder, const char *name)
{
    char path[PATH_MAX + 16];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    int fd = open(path, O_WRONLY | O_CREAT, 0600);
    seed_random(1);
    for (size_t size = 0; fd >= 0 && size < ENTRY_BYTES; size += 1024) {
        double noise[1024 / sizeof(double)]; /* which no file system compresses */
        for (size_t i = 0; i < KS_COUNT(noise); i++)
            noise[i] = random_uniform();
        if (pwrite(fd, noise, sizeof noise, lseek(fd, 0, SEEK_END)) < 0)
            break;
    }
    return close(fd);
}

static int make(const char *folder, void *fails, struct ks_error *error)
{
    return add_file(folder, "data") || fails ? ks_fail(error, KS_E_UNSUPPORTED, "no luck") : 0;
}

/* Stops in the middle, until it is continued or killed. */
static int make_slowly(const char *folder, void *unused, struct ks_error *error)
{
    return make(folder, unused, error) || raise(SIGSTOP);
}

static pid_t start_worker(const char *key, ks_cache_maker *maker)
{
    char folder[PATH_MAX];
    bool made = false;
    pid_t pid = fork();
    if (!pid)
        _exit(ks_cache_get(folder, &made, &drive, parse(key), maker, NULL, &err) ? 2 : made);
    if (maker == make_slowly)
        assert_int_equal(waitpid(pid, NULL, WUNTRACED), pid);
    return pid;
}

static int exit_status(pid_t pid)
{
    int status;
    assert_int_equal(waitpid(pid, &status, 0), pid);
    return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

/* Whether it had to be made. It then counts as last used so many hours ago. */
static bool get(const char *key, time_t hours)
{
    char folder[PATH_MAX];
    bool made;
    assert_ok(ks_cache_get(folder, &made, &drive, parse(key), make, NULL, &err));
    struct timespec then = {.tv_sec = time(NULL) - hours * 3600};
    if (hours)
        assert_int_equal(utimensat(AT_FDCWD, folder, (struct timespec[]){then, then}, 0), 0);
    return made;
}

/* Entries and drafts. */
static size_t count_folders(void)
{
    char pattern[PATH_MAX];
    glob_t found = {0};
    snprintf(pattern, sizeof pattern, "%s/*/data", root);
    size_t count = glob(pattern, 0, NULL, &found) ? 0 : found.gl_pathc;
    globfree(&found);
    return count;
}

TEST(an_entry_is_made_once_and_a_failure_leaves_nothing)
{
    char folder[PATH_MAX];
    assert_fails(ks_cache_get(folder, NULL, &drive, parse("{'a': 1, 'b': 2}"), make, root, &err),
                 KS_E_UNSUPPORTED, "no luck");
    assert_int_equal(count_folders(), 0);
    assert_true(get("{'a': 1, 'b': 2}", 0));
    assert_false(get("{'b': 2, 'a': 1}", 0));
    assert_true(get("{'a': 1, 'b': 3}", 0));
}

TEST(the_entry_used_longest_ago_goes_but_none_that_may_be_in_use)
{
    get("[1]", 30);
    get("[2]", 20);
    get("[1]", 10);
    get("[3]", 0);
    assert_int_equal(count_folders(), 2);
    assert_false(get("[1]", 0));
    assert_true(get("[2]", 0));
    assert_true(get("[4]", 0));
    assert_int_equal(count_folders(), 4);
}

TEST(workers_wait_for_the_one_that_makes_an_entry)
{
    pid_t first = start_worker("[1]", make_slowly), second = start_worker("[1]", make);
    assert_true(get("[2]", 0));
    size_t folders = count_folders();
    kill(first, SIGCONT);
    assert_int_equal(folders, 2);
    assert_int_equal(exit_status(first), 1);
    assert_int_equal(exit_status(second), 0);
}

TEST(the_draft_of_a_killed_worker_is_cleared)
{
    pid_t worker = start_worker("[1]", make_slowly);
    kill(worker, SIGKILL);
    assert_int_equal(exit_status(worker), -1);
    assert_int_equal(count_folders(), 1);
    assert_true(get("[2]", 0));
    assert_int_equal(count_folders(), 1);
    assert_true(get("[1]", 0));
}

static json_t *identity_of(const char *name)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", root, name);
    json_auto_t *state = json_object();
    struct ks_run run;
    ks_run_init(&run);
    assert_ok(ks_model_obtain(&(struct ks_drive){.file = path, .state = state, .run = &run}, "fp32",
                              &err));
    ks_run_clear(&run);
    return json_incref(json_object_get(json_object_get(state, "model"), "identity"));
}

TEST(a_files_identity_follows_its_weights)
{
    assert_int_equal(add_file(root, "a.xml") | add_file(root, "a.bin"), 0);
    json_auto_t *before = identity_of("a.xml"), *again = identity_of("a.xml");
    assert_int_equal(add_file(root, "a.bin"), 0);
    json_auto_t *after = identity_of("a.xml");
    assert_true(json_equal(before, again));
    assert_false(json_equal(before, after));
}

#define IN_A_CACHE(test) cmocka_unit_test_setup_teardown(test, open_cache, close_cache)

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_A_CACHE(an_entry_is_made_once_and_a_failure_leaves_nothing),
        IN_A_CACHE(the_entry_used_longest_ago_goes_but_none_that_may_be_in_use),
        IN_A_CACHE(workers_wait_for_the_one_that_makes_an_entry),
        IN_A_CACHE(the_draft_of_a_killed_worker_is_cleared),
        IN_A_CACHE(a_files_identity_follows_its_weights),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
