/* One side of a comparison of files: from a word of the command line to the runs that it holds. */
#ifndef KS_SIDE_H
#define KS_SIDE_H
#include "cli/outgoing.h"
#include "cli/verb.h"
#include "daemon/imports.h"

/* What `kernscope import` takes. A value is for both sides, or begins with "base:" or "test:". */
extern const struct ks_param ks_side_options[];

struct ks_side {
    json_t *paths, *given;
    struct ks_outgoing *files;
    size_t count;
    struct ks_haul haul;
};

/* Whether the word can only be meant as a path. Ids and selectors are not, whatever files exist. */
bool ks_word_is_path(const char *word);

/* Finds the files of the command's word of that number. Clear the side whatever the result. */
int ks_side_open(struct ks_side *side, const struct ks_command *command, size_t number,
                 struct ks_error *err);
/* Has a worker read them, and prints its warnings. */
int ks_side_read(struct ks_side *side, struct ks_imports *imports, struct ks_error *err);
void ks_side_clear(struct ks_side *side);
#endif
