/* A selector: a run id, or "key=value,key=value", among which "@NAME" is a baseline's runs. A
 * backslash makes the next character plain. */
#ifndef KS_SELECTOR_H
#define KS_SELECTOR_H
#include "core/error.h"

enum { KS_MAX_TERMS = 16, KS_MAX_BASELINE_TERMS = 4, KS_MAX_SELECTOR_BYTES = 4096 };
/* Of the free text that may narrow a selection. Each word costs a pass over the index. */
enum { KS_MAX_SEARCH_WORDS = 8, KS_MAX_SEARCH_BYTES = 256 };
enum { KS_RUN_CURSOR_SIZE = 512 }; /* it may hold the value that runs are sorted by */

struct ks_term {
    const char *key, *value; /* point into the selector */
};

struct ks_selector {
    int64_t run_id, since_ns, until_ns; /* KS_NULL when not given */
    size_t term_count, baseline_count;
    struct ks_term terms[KS_MAX_TERMS];
    const char *baselines[KS_MAX_BASELINE_TERMS]; /* only the store knows their runs */
    char text[KS_MAX_SELECTOR_BYTES + 1];
};

/* NULL or "" selects everything. `what` names the selector in an error. Do not copy the result. */
int ks_selector_parse(struct ks_selector *out, const char *text, const char *what,
                      struct ks_error *err);
/* A baseline names no key, whatever chose its runs, so that sides are still paired on that key. */
bool ks_selector_names(const struct ks_selector *selector, const char *key);

/* Of a baseline or a schedule: what a selector, a path and a shell all take as it is. */
enum { KS_MAX_NAME_BYTES = 64 };
int ks_selector_check_name(const char *name, struct ks_error *err);

/* Whether the key has a meaning of its own, so that no label may take it. */
bool ks_selector_key_is_reserved(const char *key);
#endif
