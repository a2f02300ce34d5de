/* The names that runs' rows share. Private to storage/. */
#ifndef KS_STORAGE_NAMES_H
#define KS_STORAGE_NAMES_H
#include "core/run.h"
#include "storage/db.h"

/* Stores those that are new, in the order of their bytes. A write waits for another that has added
 * one of them, so if each calls this once, for all its runs, no two wait for each other. */
int ks_names_add(struct ks_db *db, const struct ks_run *runs, size_t count, struct ks_error *err);
#endif
