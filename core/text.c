#include "core/text.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

bool ks_text_is(const char *a, const char *b)
{
    return a && b && strcmp(a, b) == 0;
}

bool ks_text_starts(const char *text, const char *prefix)
{
    return text && prefix && (!*prefix || *text == *prefix) &&
           strncmp(text, prefix, strlen(prefix)) == 0;
}

bool ks_text_ends(const char *text, const char *suffix)
{
    return text && suffix && strlen(text) >= strlen(suffix) &&
           strcmp(text + strlen(text) - strlen(suffix), suffix) == 0;
}

bool ks_text_begins(const char *text, const char *prefix)
{
    return text && prefix && strncasecmp(text, prefix, strlen(prefix)) == 0;
}

int ks_text_index(const char *const *names, const char *text)
{
    for (int i = 0; names[i]; i++)
        if (ks_text_is(names[i], text))
            return i;
    return -1;
}

static bool only(const char *text, const char *allowed)
{
    return text && *text && text[strspn(text, allowed)] == '\0';
}

bool ks_text_int(const char *text, int64_t *out)
{
    if (!only(text, "+-0123456789"))
        return false;
    char *end;
    errno = 0;
    *out = strtoll(text, &end, 10);
    return !errno && !*end;
}

bool ks_text_real(const char *text, double *out)
{
    if (!only(text, "+-0123456789.eE"))
        return false;
    char *end;
    *out = strtod(text, &end);
    return !*end && isfinite(*out);
}

/* The length of the well-formed sequence at `s`, or 0. */
static size_t utf8_length(const unsigned char *s)
{
    if (s[0] < 0x80)
        return 1;
    if (s[0] < 0xC2 || s[0] > 0xF4)
        return 0;
    size_t length = s[0] < 0xE0 ? 2 : s[0] < 0xF0 ? 3 : 4;
    uint32_t point = s[0] & (0x7FU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((s[i] & 0xC0) != 0x80)
            return 0;
        point = point << 6 | (s[i] & 0x3FU);
    }
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    bool surrogate = point >= 0xD800 && point <= 0xDFFF;
    return point < smallest[length] || point > 0x10FFFF || surrogate ? 0 : length;
}

bool ks_text_is_utf8(const char *text)
{
    for (size_t length; *text; text += length) {
        length = utf8_length((const unsigned char *)text);
        if (!length)
            return false;
    }
    return true;
}

void ks_text_make_utf8(char *text)
{
    const char *end = text + strlen(text);
    for (uint64_t word; end - text >= 8; text += 8) { /* past plain ASCII, eight bytes a step */
        memcpy(&word, text, 8);
        if (word & UINT64_C(0x8080808080808080))
            break;
    }
    while (*text) {
        size_t length = utf8_length((const unsigned char *)text);
        if (!length)
            *text = '?';
        text += length;
    }
}

char *ks_text_trim(char *text)
{
    while (isspace((unsigned char)*text))
        text++;
    for (size_t n = strlen(text); n && isspace((unsigned char)text[n - 1]); n--)
        text[n - 1] = '\0';
    return text;
}

int ks_text_set(char **slot, const char *text, struct ks_error *err)
{
    char *copy = NULL;
    if (text) {
        copy = strdup(text);
        if (!copy)
            return ks_fail_memory(err);
        ks_text_make_utf8(copy);
    }
    free(*slot);
    *slot = copy;
    return 0;
}

enum { HINT_MAX_LENGTH = 40 };

/* Edits between two names, ignoring case; swapping neighbours counts as one. */
static size_t edit_distance(const char *a, const char *b)
{
    size_t rows = strlen(a), columns = strlen(b);
    if (rows > HINT_MAX_LENGTH || columns > HINT_MAX_LENGTH)
        return SIZE_MAX;
    int64_t d[HINT_MAX_LENGTH + 1][HINT_MAX_LENGTH + 1] = {{0}};
    for (size_t i = 0; i <= rows; i++) {
        for (size_t j = 0; j <= columns; j++) {
            if (!i || !j) {
                d[i][j] = (int64_t)(i + j);
                continue;
            }
            bool differ = tolower((unsigned char)a[i - 1]) != tolower((unsigned char)b[j - 1]);
            d[i][j] = ks_min(ks_min(d[i - 1][j], d[i][j - 1]) + 1, d[i - 1][j - 1] + differ);
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                d[i][j] = ks_min(d[i][j], d[i - 2][j - 2] + 1);
        }
    }
    return (size_t)d[rows][columns];
}

void ks_hint_offer(struct ks_hint *hint, const char *name)
{
    size_t used = strlen(hint->known), length = strlen(name);
    snprintf(hint->known + used, sizeof hint->known - used, "%s%s", used ? ", " : "", name);

    size_t distance = edit_distance(hint->given, name);
    bool extends = length > 2 && strlen(hint->given) > 2 &&
                   (ks_text_starts(hint->given, name) || ks_text_starts(name, hint->given));
    bool near = extends || distance <= (length + 1) / 3;
    if (near && (!hint->nearest || distance < hint->distance)) {
        hint->nearest = name;
        hint->distance = distance;
    }
}

void ks_hint_error(const struct ks_hint *hint, const char *what, struct ks_error *err)
{
    const char *known = *hint->known ? hint->known : "none";
    if (hint->nearest)
        ks_error_set(err, KS_E_INVALID, "unknown %s \"%.80s\"; did you mean \"%s\"? Known: %s",
                     what, hint->given, hint->nearest, known);
    else
        ks_error_set(err, KS_E_INVALID, "unknown %s \"%.80s\". Known: %s", what, hint->given,
                     known);
}

int ks_text_choose(const char *const *names, const char *given, const char *what,
                   struct ks_error *err)
{
    int index = ks_text_index(names, given);
    if (index >= 0)
        return index;
    struct ks_hint hint = {.given = given ? given : ""};
    for (; *names; names++)
        ks_hint_offer(&hint, *names);
    return ks_hint_fail(&hint, what, err);
}
