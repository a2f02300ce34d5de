/* Reads an upload into runs. */
#ifndef KS_IMPORT_H
#define KS_IMPORT_H
#include "collectors/import/batch.h"
#include "collectors/import/input.h"

struct ks_import_request {
    const char *content_type;              /* may be NULL */
    json_t *given;                         /* as in struct ks_batch; borrowed */
    int64_t max_bytes;                     /* of a file, unpacked */
    const struct ks_import_format *format; /* NULL to go by each file's content */
};

/* Fills a zeroed batch, which must be cleared after a failure too. */
int ks_import(struct ks_batch *batch, struct ks_input body, struct ks_import_request request,
              struct ks_error *err);

/* The same for files that a tool has just written. `paths` ends with NULL. */
int ks_import_paths(struct ks_batch *batch, const char *const *paths, struct ks_error *err);

/* The worker's side. Without "run" it reads standard input and answers with "runs", a count, and
 * "warnings". With "run", a position, it moves that run to the outbox. */
int ks_import_answer(json_t **reply, const json_t *request, struct ks_error *err);
void ks_import_close(void);
#endif
