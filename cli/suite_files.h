/* A suite's files: jobs, their quick forms in quick/, and an index that says what to print. */
#ifndef KS_SUITE_FILES_H
#define KS_SUITE_FILES_H
#include "core/json.h"

/* The folder suites/, as cmake/Suites.cmake embeds it. It ends with a NULL path. */
extern const struct ks_shipped_file {
    const char *path, *text;
} ks_shipped_files[];

enum { KS_MAX_SUITE_JOBS = 256 };

struct ks_suite {
    json_t *files; /* each one's text by its path in the suite */
    json_t *index; /* checked; it always has "name" */
};

/* A shipped suite by name, or a folder. Clear the suite whatever the result. */
int ks_suite_open(struct ks_suite *suite, const char *name, struct ks_error *err);
void ks_suite_clear(struct ks_suite *suite);
json_t *ks_suite_names(void); /* of the shipped ones; a new list */

/* Appends a step for each job of that form: its entry in the index, with the suite's own members
 * as defaults, its "name", and the file's job as "request". */
int ks_suite_steps(json_t *steps, const struct ks_suite *suite, bool quick, struct ks_error *err);

/* Copies the files into a folder, which it makes if need be. It replaces none. */
int ks_suite_write(const struct ks_suite *suite, const char *folder, struct ks_error *err);
#endif
