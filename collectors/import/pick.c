/* A tool writes its objects with a few print statements, so the text from one value to the next
 * (comma, space, key and colon: a joint) is nearly always what followed the previous joint before.
 * A joint is parsed the first time, and after that only compared. */
#include "collectors/import/syntax.h"

#include "core/set.h"
#include "core/text.h"

#include <stdlib.h>

enum { JOINT_BYTES = 48, MAX_JOINTS = 4096, GUESSES = 4 };
enum { IGNORED = KS_MAX_PICKS, OUTSIDE = -1 };

struct joint {
    char text[JOINT_BYTES];
    uint64_t mask; /* a bit for each byte of the text; more than that for one that never fits */
    struct joint *next[GUESSES];
    uint8_t size, token;
    bool closes;
    int8_t inner; /* a path that leads into its value, or OUTSIDE */
};

struct ks_picker {
    const char *const *paths;
    size_t count;
    struct ks_set joints;
    struct joint starts[1 + KS_MAX_PICKS]; /* of the object, and of those inside it */
    struct joint never, passing[2];        /* no guess yet; not remembered, at each level */
    struct ks_token tokens[KS_MAX_PICKS + 1];
    struct ks_buf key;
};

static void reset(struct joint *joint, struct ks_picker *picker)
{
    *joint = (struct joint){.mask = UINT64_MAX, .token = IGNORED, .inner = OUTSIDE};
    for (int i = 0; i < GUESSES; i++)
        joint->next[i] = &picker->never;
}

int ks_picker_new(struct ks_picker **out, const char *const *paths, struct ks_error *err)
{
    struct ks_picker *picker = *out = calloc(1, sizeof *picker);
    if (!picker)
        return ks_fail_memory(err);
    picker->paths = paths;
    while (picker->count < KS_MAX_PICKS && paths[picker->count])
        picker->count++;
    picker->joints = KS_SET(struct joint);
    picker->key = KS_BUF(KS_SCAN_MAX_VALUE_BYTES);
    reset(&picker->never, picker);
    for (size_t i = 0; i < KS_COUNT(picker->starts); i++)
        reset(&picker->starts[i], picker);
    return 0;
}

void ks_picker_free(struct ks_picker *picker)
{
    if (picker) {
        ks_set_free(&picker->joints);
        ks_buf_free(&picker->key);
    }
    free(picker);
}

#ifdef __SSE2__
static inline uint64_t equal_bytes(const struct joint *joint, const char *at, int from)
{
    __m128i ours = _mm_loadu_si128((const void *)(joint->text + from));
    __m128i theirs = _mm_loadu_si128((const void *)(at + from));
    return (uint64_t)(unsigned)_mm_movemask_epi8(_mm_cmpeq_epi8(ours, theirs)) << from;
}

static inline bool fits(const struct joint *joint, const char *at)
{
    uint64_t equal = equal_bytes(joint, at, 0) | equal_bytes(joint, at, 16);
    return !(joint->mask & ~equal) || !(joint->mask & ~(equal | equal_bytes(joint, at, 32)));
}
#else
static inline bool fits(const struct joint *joint, const char *at)
{
    return joint->size && memcmp(joint->text, at, joint->size) == 0;
}
#endif

static void find_paths(struct joint *joint, struct ks_picker *picker, int level,
                       struct ks_token token)
{
    picker->key.size = 0;
    ks_token_text(&picker->key, token);
    const char *key = picker->key.size ? picker->key.data : "";
    size_t before = level == OUTSIDE ? 0 : strcspn(picker->paths[level], ".") + 1;
    for (size_t i = picker->count; i--;) {
        const char *path = picker->paths[i];
        if (before && strncmp(path, picker->paths[level], before) != 0)
            continue;
        size_t size = before ? strlen(path + before) : strcspn(path, ".");
        if (size != picker->key.size || memcmp(path + before, key, size) != 0)
            continue;
        if (path[before + size])
            joint->inner = (int8_t)i;
        else
            joint->token = (uint8_t)i;
    }
}

/* Parses the joint at `at`, and moves past it. */
__attribute__((noinline)) static struct joint *learn(struct ks_picker *picker, struct joint *last,
                                                     int level, const char **at,
                                                     struct ks_fault *fault)
{
    const char *end = ks_syntax_space(*at);
    struct ks_token key = {0};
    if (*end == '}')
        end++;
    else if (last == &picker->starts[1 + level])
        end = ks_syntax_key(&key, end, fault);
    else
        end = *end == ',' ? ks_syntax_key(&key, ks_syntax_space(end + 1), fault)
                          : ks_syntax_fault(fault, end, "a comma or }");
    if (!end)
        return NULL;
    size_t size = (size_t)(end - *at);
    struct joint *joint = NULL;
    if (size <= JOINT_BYTES && picker->joints.count < MAX_JOINTS) {
        struct ks_error ignored; /* it works without remembering */
        char name[1 + JOINT_BYTES] = {(char)level};
        memcpy(name + 1, *at, size);
        joint = ks_set_get(&picker->joints, name, 1 + size, &ignored);
    }
    bool remembered = joint;
    joint = joint ? joint : &picker->passing[level != OUTSIDE];
    if (!joint->size) {
        reset(joint, picker);
        joint->closes = !key.text;
        if (key.text)
            find_paths(joint, picker, level, key);
    }
    if (remembered) {
        memcpy(joint->text, *at, size);
        joint->size = (uint8_t)size;
        joint->mask = (UINT64_C(1) << size) - 1;
        memmove(last->next + 1, last->next, sizeof last->next - sizeof(void *));
        last->next[0] = joint;
    }
    *at = end;
    return joint;
}

static inline struct joint *follow(struct ks_picker *picker, struct joint *last, int level,
                                   const char **at, struct ks_fault *fault)
{
    for (int i = 0; i < GUESSES; i++) {
        struct joint *guess = last->next[i];
        if (fits(guess, *at)) {
            *at += guess->size;
            return guess;
        }
    }
    const char *moved = *at; /* so that the caller's stays in a register */
    struct joint *learnt = learn(picker, last, level, &moved, fault);
    *at = moved;
    return learnt;
}

/* NOLINTNEXTLINE(misc-no-recursion): two levels */
static const char *members(struct ks_picker *picker, int level, const char *at, int depth,
                           struct ks_fault *fault)
{
    if (depth == KS_SCAN_MAX_DEPTH)
        return ks_syntax_fault(fault, at, NULL);
    at++;
    for (struct joint *joint = &picker->starts[1 + level];;) {
        if (!(joint = follow(picker, joint, level, &at, fault)))
            return NULL;
        if (joint->closes)
            return at;
        const char *value = ks_syntax_space(at);
        at = joint->inner != OUTSIDE && *value == '{'
                 ? members(picker, joint->inner, value, depth + 1, fault)
                 : ks_syntax_value(value, depth + 1, fault);
        if (!at)
            return NULL;
        picker->tokens[joint->token] = (struct ks_token){value, (size_t)(at - value)};
    }
}

static const char *object(void *context, const char *at, int depth, struct ks_fault *fault)
{
    struct ks_picker *picker = context;
    memset(picker->tokens, 0, picker->count * sizeof *picker->tokens);
    return *at == '{' ? members(picker, OUTSIDE, at, depth, fault)
                      : ks_syntax_fault(fault, at, "an object");
}

int ks_scan_pick(struct ks_token *tokens, struct ks_scan *scan, struct ks_picker *picker,
                 struct ks_error *err)
{
    struct ks_token all;
    if (ks_scan_apply(&all, scan, object, picker, err))
        return -1;
    memcpy(tokens, picker->tokens, picker->count * sizeof *tokens);
    return picker->key.no_memory ? ks_fail_memory(err) : 0;
}
