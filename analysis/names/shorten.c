/* A name as a person would say it. */
#include "analysis/names.h"
#include "core/text.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

struct span {
    const char *text;
    size_t length;
};

static struct span word_at(const char *text)
{
    struct span word = {text, 0};
    while (isalnum((unsigned char)text[word.length]) || text[word.length] == '_')
        word.length++;
    return word;
}

static bool holds(struct span word, const char *part)
{
    return memmem(word.text, word.length, part, strlen(part)) != NULL;
}

/* The last word outside all brackets before the parameters: no return type, scope or arguments. */
static struct span function_of(const char *name)
{
    struct span last = {name, 0};
    int depth = 0;
    for (const char *at = name; *at;) {
        struct span word = word_at(at);
        if (!depth && *at == '(' && !ks_text_starts(at, "(anonymous"))
            break;
        depth += (*at == '<' || *at == '(') - (depth && (*at == '>' || *at == ')'));
        last = word.length && !depth ? word : last;
        at += word.length ? word.length : 1;
    }
    return last;
}

/* Thousands of PyTorch's and CUTLASS's kernels share a few names, and differ in one argument. */
static struct span telling_argument(struct span function)
{
    static const char *const signs[] = {"cutlass_", "Functor", "_kernel", "_functor", "Ops"};
    static const char *const wrappers[] = {"gpu_kernel", "UnaryFunctor", "BinaryFunctor"};
    bool generic = holds(function, "elementwise_kernel") || holds(function, "multi_tensor_apply") ||
                   holds(function, "reduce_kernel") ||
                   (function.length <= 7 && holds(function, "Kernel"));
    for (const char *at = function.text + function.length; generic && *at;) {
        struct span word = word_at(at);
        bool tells = false;
        for (size_t i = 0; i < KS_COUNT(signs); i++)
            tells |= holds(word, signs[i]);
        for (size_t i = 0; i < KS_COUNT(wrappers); i++)
            tells &= !holds(word, wrappers[i]);
        if (tells)
            return word;
        at += word.length ? word.length : 1;
    }
    return (struct span){function.text, 0};
}

static bool is_continuation(char byte)
{
    return ((unsigned char)byte & 0xC0) == 0x80;
}

/* Tactics and numbered layers differ at the end, so the middle goes. */
static void fit(char *out, size_t size, struct span text)
{
    if (text.length < size) {
        snprintf(out, size, "%.*s", (int)text.length, text.text);
        return;
    }
    size_t tail = (size - 4) / 3, head = size - 4 - tail;
    while (head && is_continuation(text.text[head]))
        head--;
    while (tail && is_continuation(text.text[text.length - tail]))
        tail--;
    snprintf(out, size, "%.*s...%.*s", (int)head, text.text, (int)tail,
             text.text + text.length - tail);
}

void ks_name_shorten(char *out, size_t size, const char *name)
{
    name = name ? name : "";
    struct span function = function_of(name);
    const char *after = function.text + function.length;
    bool is_cpp = function.length && (ks_text_starts(name, "void ") ||
                                      (strstr(name, "::") && (*after == '<' || *after == '(')));
    if (!is_cpp) {
        fit(out, size, (struct span){name, strlen(name)});
        return;
    }
    struct span argument = telling_argument(function);
    if (argument.length && function.length + argument.length + 2 < size &&
        !holds(argument, "cutlass_"))
        snprintf(out, size, "%.*s<%.*s>", (int)function.length, function.text, (int)argument.length,
                 argument.text);
    else
        fit(out, size, argument.length ? argument : function);
}
