/* The findings in rank order. Those of many pairs are summed up by code. */
#include "analysis/findings.h"

#include "analysis/report/comparison/page.h"
#include "core/sort.h"
#include "core/text.h"

#include <math.h>

/* More than the table of findings can give, each for either side. */
enum { MAX_ENTRIES = 128, LEADING = 2 };
enum form { NAMED, BRIEF, FULL };

struct entry {
    const json_t *finding, *pair; /* the weightiest of its code; no pair if about the whole */
    enum ks_finding_kind kind;
    size_t pairs;
    double ns, total_ns;
    bool varies; /* the pairs' messages do */
    enum form form;
};

struct listing {
    struct entry entries[MAX_ENTRIES];
    size_t count;
    const struct ks_pair_list *list;
    bool run_in; /* next steps get no line of their own */
};

/* One of no known kind is not to be passed over. */
static enum ks_finding_kind kind_of(const json_t *finding)
{
    int kind = ks_text_index(ks_finding_kind_names, ks_json_text(finding, "kind"));
    return kind < 0 ? KS_FINDING_CAVEAT : (enum ks_finding_kind)kind;
}

bool ks_has_blocker(const json_t *pair)
{
    const json_t *findings = json_object_get(pair, "findings");
    for (size_t i = 0; i < json_array_size(findings); i++)
        if (kind_of(json_array_get(findings, i)) == KS_FINDING_BLOCKER)
            return true;
    return false;
}

static bool agree(const json_t *a, const json_t *b, const char *key)
{
    const char *left = ks_json_text(a, key), *right = ks_json_text(b, key);
    return left == right || ks_text_is(left, right);
}

/* A run that is out of memory is other news than one that failed. */
static bool sums_with(const struct entry *entry, const json_t *finding, const json_t *pair)
{
    const json_t *ours = json_object_get(entry->finding, "evidence"),
                 *theirs = json_object_get(finding, "evidence");
    return pair && entry->pair && entry->pair != pair && agree(entry->finding, finding, "code") &&
           agree(ours, theirs, "base_status") && agree(ours, theirs, "test_status") &&
           (entry->kind != KS_FINDING_BLOCKER || agree(entry->finding, finding, "side"));
}

static void take(struct listing *listing, const json_t *findings, const json_t *pair)
{
    bool many = json_array_size(listing->list->pairs) > 1;
    const json_t *last[MAX_ENTRIES] = {0}; /* by entry: the finding of this pair that it counts */
    for (size_t i = 0; i < json_array_size(findings); i++) {
        const json_t *finding = json_array_get(findings, i);
        double ns = fmax(
            fmax(fabs(ks_json_real(finding, "explains_ns")), ks_json_real(finding, "at_stake_ns")),
            0);
        size_t at = many ? 0 : listing->count;
        while (at < listing->count && !(last[at] ? pair && agree(last[at], finding, "code")
                                                 : sums_with(&listing->entries[at], finding, pair)))
            at++;
        if (at == MAX_ENTRIES || !ks_json_text(finding, "message"))
            continue;
        struct entry *entry = &listing->entries[at];
        if (at == listing->count)
            listing->entries[listing->count++] =
                (struct entry){finding, pair, kind_of(finding), .ns = ns};
        entry->pairs += !last[at];
        entry->total_ns += ns;
        entry->varies |= !agree(entry->finding, finding, "message");
        last[at] = finding;
        if (kind_of(finding) < entry->kind || (kind_of(finding) == entry->kind && ns > entry->ns)) {
            entry->finding = finding;
            entry->pair = pair;
            entry->kind = kind_of(finding);
            entry->ns = ns;
        }
    }
}

static int by_kind(const void *left, const void *right)
{
    return ks_order(((const struct entry *)left)->kind, ((const struct entry *)right)->kind);
}

/* After the blockers, what is about the whole sweep comes before what is about its pairs. */
static int by_weight(const void *left, const void *right)
{
    const struct entry *a = left, *b = right;
    int a_place = a->kind == KS_FINDING_BLOCKER ? 0
                  : a->pair                     ? 1 + (int)a->kind
                                                : 1,
        b_place = b->kind == KS_FINDING_BLOCKER ? 0
                  : b->pair                     ? 1 + (int)b->kind
                                                : 1;
    return a_place != b_place ? a_place - b_place
                              : (a->total_ns < b->total_ns) - (a->total_ns > b->total_ns);
}

static void add_scope(struct ks_page *page, const struct listing *listing,
                      const struct entry *entry)
{
    size_t all = json_array_size(listing->list->pairs);
    if (all < 2 || !entry->pair)
        return;
    if (entry->pairs > 1)
        ks_page_add(page, "In %zu of %zu pairs", entry->pairs, all);
    if (entry->pairs == 1 || entry->varies) {
        ks_page_add(page, "%s", entry->pairs == 1 ? "At " : ", as at ");
        ks_page_add_point(page, listing->list, entry->pair);
    }
    ks_page_add(page, ": ");
}

static size_t write_entry(struct ks_page *page, const struct listing *listing,
                          const struct entry *entry, enum form form)
{
    static const char *const leads[][2] = {
        [KS_FINDING_BLOCKER] = {"BLOCKER ", "- __Blocker.__ "},
        [KS_FINDING_CAUSE] = {"cause   ", "- __Cause.__ "},
        [KS_FINDING_LIMIT] = {"limit   ", "- __Limit.__ "},
        [KS_FINDING_CAVEAT] = {"caveat  ", "- __Caveat.__ "},
    };
    const char *next = ks_json_text(entry->finding, "next"),
               *code = ks_json_text(entry->finding, "code");
    if (form == NAMED)
        return 0;
    add_scope(page, listing, entry);
    ks_page_add_cut(page, ks_json_text(entry->finding, "message"), page->room.text_width);
    if (code && page->markdown) {
        ks_page_add(page, " (");
        ks_page_add_cut(page, code, 32);
        ks_page_add(page, ")");
    }
    bool has_next = form == FULL && next && *next;
    if (has_next && listing->run_in) {
        ks_page_add(page, " Next: ");
        ks_page_add_cut(page, next, page->room.text_width);
    }
    size_t lines = ks_page_line(page, leads[entry->kind][page->markdown]);
    if (!has_next || listing->run_in)
        return lines;
    ks_page_add_cut(page, next, page->room.text_width);
    return lines + ks_page_line(page, page->markdown ? "  - Next: " : "        Next: ");
}

/* Counts what has no room, and names it. */
static size_t write_rest(struct ks_page *page, const struct listing *listing)
{
    size_t briefs = 0, kinds = 0;
    for (int kind = KS_FINDING_BLOCKER; kind <= KS_FINDING_CAVEAT; kind++) {
        struct ks_buf codes = KS_REPORT_BUFFER;
        size_t count = 0;
        for (const struct entry *each = listing->entries; each < listing->entries + listing->count;
             each++) {
            briefs += (int)each->kind == kind && each->form == BRIEF;
            if ((int)each->kind == kind && each->form == NAMED) {
                ks_buf_join(&codes, ", ", ks_say_code(ks_json_text(each->finding, "code")).text);
                count++;
            }
        }
        if (count)
            ks_page_add(page, "%s%zu %s%s (%s)", kinds++ ? ", " : "Not shown: ", count,
                        ks_finding_kind_names[kind], ks_plural(count), ks_buf_text(&codes));
        ks_buf_free(&codes);
    }
    if (briefs)
        ks_page_add(page, "%s%zu next step%s", kinds ? ", " : "Not shown: ", briefs,
                    ks_plural(briefs));
    if (!page->text.size)
        return 0;
    ks_page_add(page, "; %s shows all.",
                page->markdown ? "format=csv with part=findings" : "any --rows N");
    return ks_page_line(page, page->markdown ? "- " : "");
}

static size_t write_all(struct ks_page *page, const struct listing *listing)
{
    size_t lines = 0;
    for (size_t i = 0; i < listing->count; i++)
        lines += write_entry(page, listing, &listing->entries[i], listing->entries[i].form);
    return lines + write_rest(page, listing);
}

static size_t lines_of(const struct ks_page *page, const struct listing *listing)
{
    struct ks_page draft = *page;
    draft.out = KS_REPORT_BUFFER;
    size_t lines = write_all(&draft, listing);
    ks_buf_free(&draft.out);
    return lines;
}

/* Room goes first to the blockers and the leading finding, then to the caveats, since a reader who
 * misses one is misled, and to the other next steps last. A pass ends at the first that does not
 * fit, so that rank is kept. */
static void share_room(const struct ks_page *page, struct listing *listing)
{
    enum { BLOCKERS = 1, LIMITS = 4, OTHERS = 2 | LIMITS, CAVEATS = 8 }; /* bits by kind */
    static const struct {
        unsigned kinds;
        size_t most;
        enum form form;
    } passes[] = {{BLOCKERS, MAX_ENTRIES, FULL}, {OTHERS, 1, FULL},
                  {CAVEATS, LEADING, BRIEF},     {OTHERS, LEADING, BRIEF},
                  {CAVEATS, MAX_ENTRIES, BRIEF}, {LIMITS, 1, BRIEF},
                  {OTHERS, MAX_ENTRIES, BRIEF},  {OTHERS, MAX_ENTRIES, FULL},
                  {CAVEATS, MAX_ENTRIES, FULL}};
    for (size_t i = 0; i < listing->count; i++)
        listing->entries[i].form = FULL;
    listing->run_in = !page->markdown && lines_of(page, listing) > page->room.finding_lines;
    if (lines_of(page, listing) <= page->room.finding_lines)
        return;
    for (size_t i = 0; i < listing->count; i++)
        listing->entries[i].form = i || listing->entries[i].kind ? NAMED : FULL;
    for (size_t p = 0; p < KS_COUNT(passes); p++) {
        for (size_t i = 0, seen = 0; i < listing->count && seen < passes[p].most; i++) {
            struct entry *entry = &listing->entries[i];
            enum form before = entry->form;
            if (!(passes[p].kinds >> entry->kind & 1))
                continue;
            seen++;
            if (before >= passes[p].form)
                continue;
            entry->form = passes[p].form;
            if (lines_of(page, listing) > page->room.finding_lines) {
                entry->form = before;
                break;
            }
        }
    }
}

void ks_page_findings(struct ks_page *page, const json_t *comparison,
                      const struct ks_pair_list *list)
{
    struct listing listing = {.list = list};
    size_t pairs = json_array_size(list->pairs);
    take(&listing, json_object_get(comparison, "findings"), NULL);
    /* The count of incomparable pairs adds nothing to their own findings. */
    for (size_t i = 0; i < listing.count && pairs; i++)
        if (ks_text_is(ks_json_text(listing.entries[i].finding, "code"), "not_comparable"))
            memmove(&listing.entries[i], &listing.entries[i + 1],
                    (--listing.count - i) * sizeof *listing.entries);
    for (size_t i = 0; i < pairs; i++)
        take(&listing, json_object_get(json_array_get(list->pairs, i), "findings"),
             json_array_get(list->pairs, i));
    if (!listing.count)
        return;
    if (pairs > 1)
        ks_sort(listing.entries, listing.count, sizeof *listing.entries, by_weight);
    else
        ks_sort(listing.entries, listing.count, sizeof *listing.entries, by_kind);
    share_room(page, &listing);
    ks_page_gap(page);
    page->finding_lines = write_all(page, &listing);
}
