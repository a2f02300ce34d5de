#include "daemon/trend_course.h"

#include "core/text.h"

#include <stdlib.h>

enum { MAX_EPOCHS = 200 }; /* stretches of runs in which no layer switches */

void ks_course_clear(struct ks_course *course)
{
    for (size_t i = 0; i < course->times.count; i++)
        json_decref(*(json_t **)ks_set_at(&course->times, i));
    ks_set_free(&course->times);
    json_decref(course->layers);
    free(course->runs);
}

size_t ks_course_start(const json_t *starts, size_t index)
{
    return (size_t)json_integer_value(json_array_get(starts, index));
}

int ks_course_tactic(json_t **out, const struct ks_course *course, const char *layer,
                     size_t position, struct ks_error *err)
{
    json_t *tactics;
    if (ks_trend_tactics(&tactics, course->trend->walk, course->runs[position].run, err))
        return -1;
    *out = json_object_get(tactics, layer);
    return 0;
}

/* A layer that a run lacks has not switched. `last` has each layer's latest tactic. */
static int note_run(struct ks_course *course, json_t *last, size_t position, struct ks_error *err)
{
    const char *wanted = course->trend->walk->request->layer, *layer;
    json_t *tactics, *tactic;
    if (ks_trend_tactics(&tactics, course->trend->walk, course->runs[position].run, err))
        return -1;
    json_object_foreach (tactics, layer, tactic) {
        if ((wanted && !ks_text_is(layer, wanted)) ||
            json_equal(json_object_get(last, layer), tactic))
            continue;
        if ((!json_object_get(last, layer) &&
             ks_json_put(course->layers, layer, json_array(), err)) ||
            ks_json_push(json_object_get(course->layers, layer), json_integer((json_int_t)position),
                         err) ||
            ks_json_put(last, layer, json_incref(tactic), err))
            return -1;
    }
    return 0;
}

int ks_course_follow(struct ks_course *out, const struct ks_trend *trend, struct ks_error *err)
{
    json_auto_t *last = json_object();
    *out = (struct ks_course){trend, calloc(trend->count, sizeof *out->runs),
                              .layers = json_object(), .times = KS_SET(json_t *)};
    if (!out->runs || !out->layers || !last)
        return ks_fail_memory(err);
    size_t first = trend->count, epochs = 0;
    for (int64_t hash = KS_NULL; first && !out->shortened; first -= !out->shortened) {
        int64_t before = trend->runs[first - 1].run->tactics;
        epochs += before != KS_NULL && before != hash;
        hash = before == KS_NULL ? hash : before;
        out->shortened = epochs > MAX_EPOCHS;
    }
    for (size_t i = first; i < trend->count; i++)
        if (trend->runs[i].run->tactics != KS_NULL)
            out->runs[out->count++] = trend->runs[i];
    for (size_t i = 0; (epochs > 1 || trend->walk->request->layer) && i < out->count; i++)
        if ((!i || out->runs[i].run->tactics != out->runs[i - 1].run->tactics) &&
            note_run(out, last, i, err))
            return -1;
    return 0;
}
