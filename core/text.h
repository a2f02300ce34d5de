/* Small, strict helpers for text. The process locale is never set, so numbers use a point. */
#ifndef KS_TEXT_H
#define KS_TEXT_H
#include "core/error.h"

/* These accept NULL, which equals nothing. */
bool ks_text_is(const char *a, const char *b);
bool ks_text_starts(const char *text, const char *prefix);
bool ks_text_ends(const char *text, const char *suffix);
bool ks_text_begins(const char *text, const char *prefix); /* in any letter case */

/* The position of `text` in a NULL-terminated list, or -1. */
int ks_text_index(const char *const *names, const char *text);

/* The whole text must be the decimal number, and it must fit and be finite. */
bool ks_text_int(const char *text, int64_t *out);
bool ks_text_real(const char *text, double *out);

bool ks_text_is_utf8(const char *text);
void ks_text_make_utf8(char *text); /* each bad byte becomes '?' */
char *ks_text_trim(char *text);     /* in place; returns the first kept character */

/* Replaces an owned string with a valid UTF-8 copy of `text`, which may be NULL. */
int ks_text_set(char **slot, const char *text, struct ks_error *err);

/* Builds the error for a name that is not known: offer every known name, then fail. */
struct ks_hint {
    const char *given, *nearest;
    size_t distance;
    char known[384];
};
void ks_hint_offer(struct ks_hint *hint, const char *name);
/* Sets 'unknown WHAT "x"; did you mean "y"? Known: ...'. */
void ks_hint_error(const struct ks_hint *hint, const char *what, struct ks_error *err);
#define ks_hint_fail(hint, what, err) (ks_hint_error(hint, what, err), -1)
/* The same, from a NULL-terminated list. Returns the position of a known name, or -1. */
int ks_text_choose(const char *const *names, const char *given, const char *what,
                   struct ks_error *err);
#endif
