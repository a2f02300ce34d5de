/* Lists of shapes such as "ids:1x128,mask:1x128", which trtexec and ONNX Runtime's provider both
 * take. `reserved` has the characters that the tool cannot have in a name. */
#ifndef KS_TENSORRT_SHAPES_H
#define KS_TENSORRT_SHAPES_H
#include "collectors/tools/driver.h"
#include "core/buf.h"

enum { KS_MAX_LIST_BYTES = 100000 }; /* Linux takes an argument of 128 KiB */

/* Starts an item of such a list. */
int ks_shapes_add_name(struct ks_buf *list, const char *name, const char *reserved,
                       struct ks_error *err);
/* Of the inputs that have an open dimension; NULL if there is none. */
int ks_shapes_list(json_t **out, const json_t *model, const char *reserved, struct ks_error *err);
/* An array of the least, usual and largest shapes of a dynamic engine, which the run gets a note
 * of. `params` may have the workload tensorrt's bounds, or "no_longer" for a range that
 * ends at the usual sequence. */
int ks_shapes_range(json_t **out, struct ks_drive *drive, const json_t *params,
                    const char *reserved, struct ks_error *err);
#endif
