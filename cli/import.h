/* What `kernscope import` shares with other verbs that read files. */
#ifndef KS_CLI_IMPORT_H
#define KS_CLI_IMPORT_H
#include "cli/outgoing.h"

/* A refusal begins with the name that the worker was told; this puts the file's path there.
 * Returns -1. */
int ks_import_name_path(const struct ks_outgoing *files, size_t count, struct ks_error *err);
#endif
