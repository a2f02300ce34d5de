/* Conveniences over jansson. Getters give NULL, KS_NULL or NaN for what is absent or null. */
#ifndef KS_JSON_H
#define KS_JSON_H
#include "core/buf.h"

#include <jansson.h>

const char *ks_json_text(const json_t *object, const char *key);
int64_t ks_json_int(const json_t *object, const char *key);
double ks_json_real(const json_t *object, const char *key);

/* New values, in which "not measured" becomes null. */
json_t *ks_json_from_int(int64_t value);
json_t *ks_json_from_real(double value);
json_t *ks_json_from_date(int64_t wall_ns);
json_t *ks_json_from_names(const char *const *names);

/* Both take over `value`, and fail if it is NULL, so a constructor can be passed directly. */
int ks_json_put(json_t *object, const char *key, json_t *value, struct ks_error *err);
int ks_json_push(json_t *array, json_t *value, struct ks_error *err);

enum { KS_SCALAR_SIZE = 32 };
/* The canonical text of a string, number or boolean, or NULL for anything else. The result points
 * into `value` or `scratch`. */
const char *ks_json_scalar(const json_t *value, char scratch[KS_SCALAR_SIZE]);
/* Appends "key=value key=value". */
void ks_json_describe(struct ks_buf *out, const json_t *object);
/* "a string", "a list" and so on, for messages. */
const char *ks_json_type_name(const json_t *value);

/* Parses a user's document; errors give the line and column. `what` names it. */
int ks_json_parse(json_t **out, const char *text, size_t size, const char *what,
                  struct ks_error *err);
void ks_json_write(struct ks_buf *out, const json_t *value, size_t jansson_flags);
/* For replies too large to build as a tree. The text is valid UTF-8; NULL and NaN become null. */
void ks_json_write_text(struct ks_buf *out, const char *text);
void ks_json_write_number(struct ks_buf *out, double value);
#endif
