#include "collectors/import/rocprof/json.h"

#include "collectors/import/rocprof/dispatch.h"
#include "collectors/import/rocprof/records.h"
#include "collectors/import/scan.h"
#include "core/text.h"

static const char records_key[] = "buffer_records";
enum { MAX_REFERENTS = 4 << 20, GPU_AGENT = 2 };

/* What records refer to by a number. The names of operations come after these, by their kind. */
enum { AGENTS = -3, SYMBOLS, MESSAGES };
struct referent {
    const char *name; /* NULL if it is not known */
    int64_t number;   /* an agent's node, or a kernel's registers */
};

struct reading {
    const struct ks_rocprof_sink *sink;
    struct ks_scan scan;
    struct ks_set referents;
    int64_t process, kinds;
    bool has_symbols;
    json_t *early; /* records before their symbols, as a tool that sorts keys leaves them */
};

static struct referent *find(struct reading *reading, int64_t group, int64_t id,
                             struct ks_error *err)
{
    const int64_t key[] = {group, id};
    if (reading->referents.count < MAX_REFERENTS)
        return ks_set_get(&reading->referents, key, sizeof key, err);
    ks_error_set(err, KS_E_TOO_LARGE,
                 "it has more than %d symbols and messages; use "
                 "--output-format rocpd",
                 MAX_REFERENTS);
    return NULL;
}

static int define(struct reading *reading, int64_t group, int64_t id, const char *name,
                  int64_t number, struct ks_error *err)
{
    if (!name || !*name)
        return 0;
    struct referent *referent = find(reading, group, id, err);
    if (referent)
        *referent =
            (struct referent){reading->sink->name(reading->sink->context, name, err), number};
    return referent && referent->name ? 0 : -1;
}

static int64_t handle_of(const json_t *object, const char *key)
{
    return ks_json_int(json_object_get(object, key), "handle");
}

static struct ks_when when_of(const struct reading *reading, const json_t *record)
{
    return (struct ks_when){ks_json_int(record, "start_timestamp"),
                            ks_json_int(record, "end_timestamp"), reading->process,
                            ks_json_int(record, "thread_id"),
                            ks_json_int(json_object_get(record, "correlation_id"), "internal")};
}

static const struct referent *operation_of(struct reading *reading, const json_t *record,
                                           struct ks_error *err)
{
    return find(reading, ks_max(ks_json_int(record, "kind"), 0), ks_json_int(record, "operation"),
                err);
}

static int take_agent(struct reading *reading, const json_t *agent, struct ks_error *err)
{
    if (ks_json_int(agent, "type") != GPU_AGENT)
        return 0;
    int64_t handle = handle_of(agent, "id"), node = ks_json_int(agent, "node_id");
    int64_t id = node == KS_NULL ? handle : node;
    const struct ks_rocprof_sink *sink = reading->sink;
    return define(reading, AGENTS, handle, "GPU", id, err) ||
                   (sink->gpu && sink->gpu(sink->context, id, agent, err))
               ? -1
               : 0;
}

static int take_kind(struct reading *reading, const json_t *kind, struct ks_error *err)
{
    size_t i;
    json_t *name;
    json_array_foreach (json_object_get(kind, "operations"), i, name)
        if (define(reading, reading->kinds, (int64_t)i, json_string_value(name), 0, err))
            return -1;
    reading->kinds++;
    return 0;
}

static int take_message(struct reading *reading, const json_t *pair, struct ks_error *err)
{
    return define(reading, MESSAGES, ks_json_int(pair, "key"), ks_json_text(pair, "value"), 0, err);
}

static int take_symbol(struct reading *reading, const json_t *symbol, struct ks_error *err)
{
    const char *name = ks_json_text(symbol, "formatted_kernel_name");
    return define(reading, SYMBOLS, ks_json_int(symbol, "kernel_id"),
                  name && *name ? name : ks_json_text(symbol, "kernel_name"),
                  ks_json_int(symbol, "arch_vgpr_count"), err);
}

static int take_dispatch(struct reading *reading, const json_t *record, struct ks_error *err)
{
    static const char *const axes[] = {"x", "y", "z"};
    const json_t *info = json_object_get(record, "dispatch_info");
    const struct referent *symbol = find(reading, SYMBOLS, ks_json_int(info, "kernel_id"), err),
                          *agent = find(reading, AGENTS, handle_of(info, "agent_id"), err);
    if (!symbol || !agent)
        return -1;
    if (!symbol->name)
        return ks_fail(err, KS_E_INVALID, "its kernel is not in kernel_symbols");
    int kind = ks_dispatch_kind(symbol->name);
    if (kind == KS_DISPATCH_NO_WORK)
        return 0;
    struct ks_form form = ks_profile_form((enum ks_launch_kind)kind);
    int64_t work_items[3], workgroup[3], stream = handle_of(record, "stream_id");
    for (int axis = 0; axis < 3; axis++) {
        work_items[axis] = ks_json_int(json_object_get(info, "grid_size"), axes[axis]);
        workgroup[axis] = ks_json_int(json_object_get(info, "workgroup_size"), axes[axis]);
    }
    ks_dispatch_shape(form.grid, form.block, work_items, workgroup);
    form.name = symbol->name;
    form.device = agent->name ? agent->number : handle_of(info, "agent_id");
    form.stream = stream == KS_NULL ? handle_of(info, "queue_id") : stream;
    form.registers = symbol->number;
    form.shared_bytes = ks_json_int(info, "group_segment_size");
    return reading->sink->launch(reading->sink->context, form, when_of(reading, record), err);
}

static int take_copy(struct reading *reading, const json_t *record, struct ks_error *err)
{
    const struct referent *operation = operation_of(reading, record, err),
                          *to = find(reading, AGENTS, handle_of(record, "dst_agent_id"), err),
                          *from = find(reading, AGENTS, handle_of(record, "src_agent_id"), err);
    if (!operation || !to || !from)
        return -1;
    struct ks_form form = ks_profile_form(KS_LAUNCH_COPY);
    form.device = to->name ? to->number : from->name ? from->number : KS_NULL;
    form.stream = handle_of(record, "stream_id");
    form.bytes = ks_json_int(record, "bytes");
    const struct ks_rocprof_sink *sink = reading->sink;
    form.name = sink->name(sink->context, ks_rocprof_copy_name(operation->name), err);
    return form.name ? sink->launch(sink->context, form, when_of(reading, record), err) : -1;
}

static int take_call(struct reading *reading, const json_t *record, struct ks_error *err)
{
    const struct referent *operation = operation_of(reading, record, err);
    return operation ? reading->sink->call(reading->sink->context,
                                           operation->name ? operation->name : "call",
                                           when_of(reading, record), err)
                     : -1;
}

static int take_marker(struct reading *reading, const json_t *record, struct ks_error *err)
{
    struct ks_when when = when_of(reading, record);
    const struct referent *operation = operation_of(reading, record, err),
                          *message = find(reading, MESSAGES, when.correlation, err);
    bool started;
    if (!operation || !message)
        return -1;
    return ks_rocprof_is_range(&started, operation->name, message->name, when)
               ? reading->sink->range(reading->sink->context, message->name, started, when, err)
               : 0;
}

/* The lists of a process, each perhaps within an object. */
static const struct list {
    const char *within, *name;
    int (*take)(struct reading *reading, const json_t *element, struct ks_error *err);
} lists[] = {
    {"", "agents", take_agent},
    {"strings", "buffer_records", take_kind},
    {"strings", "marker_api", take_message},
    {"", "kernel_symbols", take_symbol},
    {records_key, "kernel_dispatch", take_dispatch},
    {records_key, "memory_copy", take_copy},
    {records_key, "hip_api", take_call},
    {records_key, "hsa_api", take_call},
    {records_key, "marker_api", take_marker},
};

static int take(struct reading *reading, const struct list *list, const json_t *element,
                size_t position, struct ks_error *err)
{
    return list->take(reading, element, err) ? ks_fail(err, err->code, "%s, record %zu: %s",
                                                       list->name, position + 1, err->message)
                                             : 0;
}

static int read_list(struct reading *reading, const struct list *list, struct ks_error *err)
{
    reading->has_symbols |= list->take == take_symbol;
    int more = ks_scan_enter(&reading->scan, '[', err);
    for (size_t i = 0; more >= 0 && (more = ks_scan_next(&reading->scan, err)) > 0; i++) {
        json_t *element = NULL;
        more = ks_scan_value(&element, &reading->scan, err) ? -1
                                                            : take(reading, list, element, i, err);
        json_decref(element);
    }
    return more;
}

static int read_early(struct reading *reading, struct ks_error *err)
{
    for (const struct list *list = lists; list < lists + KS_COUNT(lists); list++) {
        const json_t *records =
            list->within == records_key ? json_object_get(reading->early, list->name) : NULL;
        for (size_t i = 0; i < json_array_size(records); i++)
            if (take(reading, list, json_array_get(records, i), i, err))
                return -1;
    }
    return 0;
}

/* Its recursion ends with the depth of the paths in `lists`. */
static int read_object(struct reading *reading, const char *within, struct ks_error *err)
{
    struct ks_scan *scan = &reading->scan;
    int more = ks_scan_enter(scan, '{', err);
    while (more >= 0 && (more = ks_scan_next(scan, err)) > 0) {
        const struct list *list = NULL, *holder = NULL;
        for (const struct list *at = lists; at < lists + KS_COUNT(lists); at++) {
            list = ks_text_is(at->within, within) && ks_text_is(at->name, scan->key) ? at : list;
            holder = !*within && *at->within && ks_text_is(at->within, scan->key) ? at : holder;
        }
        bool early =
            holder && holder->within == records_key && !reading->has_symbols && !reading->early;
        more = list     ? read_list(reading, list, err)
               : early  ? ks_scan_value(&reading->early, scan, err)
               : holder ? read_object(reading, holder->within, err)
                        : ks_scan_skip(scan, err);
    }
    return more;
}

static int read_processes(struct reading *reading, struct ks_error *err)
{
    int more = ks_scan_enter(&reading->scan, '[', err);
    while (more >= 0 && (more = ks_scan_next(&reading->scan, err)) > 0) {
        reading->referents = KS_SET(struct referent);
        reading->kinds = 0;
        reading->process++;
        reading->has_symbols = false;
        more = read_object(reading, "", err) ? -1 : read_early(reading, err);
        json_decref(reading->early);
        reading->early = NULL;
        ks_set_free(&reading->referents);
    }
    return more;
}

int ks_rocprof_json_read(const struct ks_rocprof_sink *sink, struct ks_window *window,
                         struct ks_error *err)
{
    struct reading reading = {.sink = sink, .scan.window = window};
    struct ks_scan *scan = &reading.scan;
    int more = ks_scan_enter(scan, '{', err);
    while (more >= 0 && (more = ks_scan_next(scan, err)) > 0)
        more = ks_text_is(scan->key, KS_ROCPROF_JSON_KEY) ? read_processes(&reading, err)
                                                          : ks_scan_skip(scan, err);
    return more || ks_scan_end(scan, err) ? -1 : 0;
}
