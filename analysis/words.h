/* Figures and names, as a sentence has them. */
#ifndef KS_ANALYSIS_WORDS_H
#define KS_ANALYSIS_WORDS_H
#include "core/json.h"

/* These return their text by value, for use as an argument of printf: ks_say_ns(t).text.
 */
struct ks_phrase {
    char text[128];
};
struct ks_phrase ks_say_ns(double ns);          /* "1.25 ms", of its magnitude */
struct ks_phrase ks_say_share(double share);    /* 0.123 is "12 %" */
struct ks_phrase ks_say_name(const char *name); /* a kernel's or a layer's, shortened to be read */
json_t *ks_json_from_ns(double ns);             /* an integer, or null for NaN */
#endif
