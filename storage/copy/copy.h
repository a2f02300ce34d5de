/* Copies the rows of one machine's store into a fleet's. The table copied_rows remembers what came
 * from where, in the same transaction as each row, which is what makes a copy safe to repeat. */
#ifndef KS_COPY_H
#define KS_COPY_H
#include "core/json.h"
#include "storage/store.h"

enum ks_token_policy { KS_TOKENS_AUTO, KS_TOKENS_KEEP, KS_TOKENS_REVOKE };

struct ks_copy {
    struct ks_store *source, *fleet; /* nothing else may write to the source */
    enum ks_token_policy tokens;
    bool only_verify;
    void (*progress)(const char *doing, const char *table, int64_t done, int64_t all);

    /* Set by ks_copy_begin. */
    char origin[40], host[256]; /* of the source's node, or "" */
    json_t *report;             /* as docs/migrating.md describes it; the caller frees it */
};

int ks_copy_begin(struct ks_copy *copy, struct ks_error *err);
int ks_copy_rows(struct ks_copy *copy, struct ks_error *err);
/* Reads everything back. What differs is no failure, but a problem in the report. */
int ks_copy_verify(struct ks_copy *copy, struct ks_error *err);

/* For what is not a row of the source. *out is NULL if it was never copied. Of two that remember at
 * once, the first stands. */
int ks_copy_recall(json_t **out, const struct ks_copy *copy, const char *kind, const char *key,
                   struct ks_error *err);
int ks_copy_remember(const struct ks_copy *copy, const char *kind, const char *key,
                     const json_t *base, struct ks_error *err);

/* What a name becomes when it is taken: NAME-HOST, then NAME-HOST-2 and so on from `attempt` 1. */
enum { KS_COPY_NAME_SIZE = 512, KS_COPY_NAME_ATTEMPTS = 100 };
void ks_copy_other_name(char out[KS_COPY_NAME_SIZE], const struct ks_copy *copy, const char *name,
                        int attempt);

/* The report. A table's entry is made when it is first asked for. The lists have caps, and their
 * counts go on. */
json_t *ks_copy_entry(const struct ks_copy *copy, const char *table);
void ks_copy_count(json_t *entry, const char *counter, int64_t more);
void ks_copy_renumbered(json_t *entry, int64_t from, int64_t to);
KS_PRINTF(2) void ks_copy_note(const struct ks_copy *copy, const char *format, ...);
KS_PRINTF(3)
void ks_copy_problem(const struct ks_copy *copy, const char *table, const char *format, ...);
#endif
