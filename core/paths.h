/* Finds the programs that are installed together. */
#ifndef KS_PATHS_H
#define KS_PATHS_H
#include "core/json.h"

#include <limits.h>

/* The absolute path of `name` beside the running program, or in ../lib/kernscope from it. */
int ks_path_of_sibling(char out[PATH_MAX], const char *name, struct ks_error *err);

/* Like rm -rf, within one file system. "" is nothing. */
void ks_path_remove_all(const char *path);
/* Like mkdir -p; the last folder is private to the user. */
int ks_path_make_folders(const char *path, struct ks_error *err);
/* A new string of the path as seen from the current folder. Links are left as they are. */
json_t *ks_path_absolute(const char *path);
#endif
