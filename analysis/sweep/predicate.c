#include "analysis/sweep/predicate.h"

#include "core/text.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_TEXT_BYTES = 1 << 20, NAME_SIZE = 128, LONGEST_STEM = 64 };

static const char *const signs[] = {">=", "<=", "==", "!="};

/* The keywords of C23 and GNU C, and what <string.h>, <math.h> or the compiler may define. */
static const char reserved[] =
    " alignas alignof asm auto bool break case char const constexpr continue default do double else"
    " enum extern false float for goto if inline int long nullptr register restrict return short"
    " signed sizeof static static_assert struct switch thread_local true typedef typeof"
    " typeof_unqual union unsigned void volatile while errno i386 isnan linux math_errhandling"
    " size_t strcmp unix EOF HUGE_VAL INFINITY M_E M_PI NAN NULL ";

bool ks_condition_holds(struct ks_condition term, const struct ks_space *space, size_t spot)
{
    const struct ks_axis *axis = &space->axes[term.axis];
    uint32_t rank = axis->ranks[spot];
    if (term.relation == KS_AT_LEAST)
        return rank >= term.rank && rank < axis->numbers;
    if (term.relation == KS_AT_MOST)
        return rank <= term.rank;
    return (rank == term.rank) == (term.relation == KS_EQUAL);
}

bool ks_predicate_holds(const struct ks_predicate *predicate, const struct ks_space *space,
                        size_t spot)
{
    for (size_t c = 0; c < predicate->count; c++) {
        const struct ks_clause *clause = &predicate->clauses[c];
        size_t held = 0;
        while (held < clause->count && ks_condition_holds(clause->terms[held], space, spot))
            held++;
        if (held == clause->count)
            return true;
    }
    return false;
}

size_t ks_predicate_terms(const struct ks_predicate *predicate)
{
    size_t terms = 0;
    for (size_t c = 0; c < predicate->count; c++)
        terms += predicate->clauses[c].count;
    return terms;
}

/* In C, a question mark could begin a trigraph and a star could end a comment around it. */
static void put_quoted(struct ks_buf *out, const char *text, bool for_c)
{
    ks_buf_puts(out, "\"");
    for (const unsigned char *at = (const unsigned char *)text; *at; at++) {
        if (*at < ' ' || *at == 127 || (for_c && (*at > 127 || *at == '?' || *at == '*')))
            ks_buf_printf(out, "\\%03o", *at);
        else
            ks_buf_printf(out, "%s%c", *at == '"' || *at == '\\' ? "\\" : "", *at);
    }
    ks_buf_puts(out, "\"");
}

static void put_text_term(struct ks_buf *out, struct ks_condition term, const struct ks_axis *axis)
{
    const struct ks_level *level = axis->levels[term.rank];
    bool plain = *axis->key;
    for (const char *at = axis->key; *at; at++)
        plain &= isalnum((unsigned char)*at) || *at == '_' || *at == '.';
    if (plain)
        ks_buf_puts(out, axis->key);
    else
        put_quoted(out, axis->key, false);
    ks_buf_printf(out, " %s ", signs[term.relation]);
    if (json_is_string(level->value))
        put_quoted(out, level->text, false);
    else
        ks_buf_puts(out, level->text ? level->text : "null");
}

static bool is_taken(const char *name, const struct ks_axis *owner, const struct ks_space *space,
                     const json_t *variables)
{
    char word[NAME_SIZE + 2];
    snprintf(word, sizeof word, " %s ", name);
    bool taken = strstr(reserved, word);
    for (size_t i = 0; i < space->axis_count; i++)
        taken |= &space->axes[i] != owner && ks_text_is(space->axes[i].key, name);
    for (size_t i = 0; i < json_array_size(variables); i++)
        taken |= ks_text_is(ks_json_text(json_array_get(variables, i), "name"), name);
    return taken;
}

/* The name of the key's variable of that type, which is added if it is new. NULL on failure. */
static const char *variable(json_t *variables, const struct ks_space *space,
                            const struct ks_axis *axis, const char *type)
{
    for (size_t i = 0; i < json_array_size(variables); i++) {
        const json_t *known = json_array_get(variables, i);
        if (ks_text_is(ks_json_text(known, "key"), axis->key) &&
            ks_text_is(ks_json_text(known, "type"), type))
            return ks_json_text(known, "name");
    }
    char name[NAME_SIZE];
    snprintf(name, LONGEST_STEM + 1, "%s%s", isalpha((unsigned char)*axis->key) ? "" : "key_",
             axis->key);
    size_t length = strlen(name);
    for (size_t i = 0; i < length; i++)
        name[i] = isalnum((unsigned char)name[i]) ? name[i] : '_';
    for (size_t suffix = 2; is_taken(name, axis, space, variables); suffix++)
        snprintf(name + length, sizeof name - length, "_%zu", suffix);
    json_t *made = json_pack("{ss ss ss}", "name", name, "type", type, "key", axis->key);
    return json_array_append_new(variables, made) ? NULL : ks_json_text(made, "name");
}

/* Whether all its values are numbers or all are booleans, where it is not absent. */
static bool is_arithmetic(const struct ks_axis *axis)
{
    for (size_t i = axis->numbers; i < axis->count; i++)
        if (axis->levels[i]->text && (axis->numbers || !json_is_boolean(axis->levels[i]->value)))
            return false;
    return true;
}

static int put_c_term(struct ks_buf *out, json_t *variables, struct ks_condition term,
                      const struct ks_space *space)
{
    const struct ks_axis *axis = &space->axes[term.axis];
    const struct ks_level *level = axis->levels[term.rank];
    bool number = term.relation < KS_EQUAL || is_arithmetic(axis);
    bool equal = term.relation == KS_EQUAL, may_be_absent = !axis->levels[axis->count - 1]->text;
    const char *name = variable(variables, space, axis, number ? "double" : "const char *");
    const char *sign = signs[term.relation];
    if (!name)
        return -1;
    if (!level->text && number) {
        ks_buf_printf(out, "%sisnan(%s)", equal ? "" : "!", name);
    } else if (!level->text) {
        ks_buf_printf(out, "%s %s NULL", name, sign);
    } else if (number && json_is_boolean(level->value)) {
        ks_buf_printf(out, "%s %s %d", name, sign, json_is_true(level->value));
    } else if (number) {
        ks_buf_printf(out, "%s %s %s", name, sign, level->text);
    } else {
        if (may_be_absent)
            ks_buf_printf(out, equal ? "(%s && " : "(!%s || ", name);
        ks_buf_printf(out, "strcmp(%s, ", name);
        put_quoted(out, level->text, true);
        ks_buf_printf(out, ") %s 0%s", sign, may_be_absent ? ")" : "");
    }
    return 0;
}

static int by_term(const void *left, const void *right)
{
    const struct ks_condition *a = left, *b = right;
    if (a->axis != b->axis)
        return ks_order(a->axis, b->axis);
    return a->rank != b->rank ? ks_order(a->rank, b->rank) : ks_order(a->relation, b->relation);
}

static int by_clause(const void *left, const void *right)
{
    const struct ks_clause *a = left, *b = right;
    int order = 0;
    for (size_t i = 0; !order && i < a->count && i < b->count; i++)
        order = by_term(&a->terms[i], &b->terms[i]);
    return order ? order : ks_order((int64_t)a->count, (int64_t)b->count);
}

json_t *ks_predicate_to_json(const struct ks_predicate *predicate, const struct ks_space *space)
{
    if (!ks_predicate_terms(predicate))
        return json_pack("{ss ss s[]}", "text", predicate->count ? "always" : "never", "c",
                         predicate->count ? "1" : "0", "variables");
    struct ks_predicate sorted = *predicate;
    for (size_t i = 0; i < sorted.count; i++)
        qsort(sorted.clauses[i].terms, sorted.clauses[i].count, sizeof(struct ks_condition),
              by_term);
    qsort(sorted.clauses, sorted.count, sizeof *sorted.clauses, by_clause);

    struct ks_buf text = KS_BUF(MAX_TEXT_BYTES), c = KS_BUF(MAX_TEXT_BYTES);
    json_auto_t *variables = json_array();
    bool failed = false;
    for (size_t i = 0; i < sorted.count; i++) {
        const struct ks_clause *clause = &sorted.clauses[i];
        bool nested = sorted.count > 1 && clause->count > 1;
        ks_buf_join(&text, " or ", nested ? "(" : "");
        ks_buf_join(&c, " || ", nested ? "(" : "");
        for (size_t t = 0; t < clause->count; t++) {
            ks_buf_puts(&text, t ? " and " : "");
            ks_buf_puts(&c, t ? " && " : "");
            put_text_term(&text, clause->terms[t], &space->axes[clause->terms[t].axis]);
            failed |= put_c_term(&c, variables, clause->terms[t], space) != 0;
        }
        ks_buf_puts(&text, nested ? ")" : "");
        ks_buf_puts(&c, nested ? ")" : "");
    }
    struct ks_error ignored;
    failed =
        failed || ks_buf_check(&text, "a rule", &ignored) || ks_buf_check(&c, "a rule", &ignored);
    json_t *json =
        failed ? NULL
               : json_pack("{ss ss sO}", "text", text.data, "c", c.data, "variables", variables);
    ks_buf_free(&text);
    ks_buf_free(&c);
    return json;
}
