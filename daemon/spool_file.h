/* One write to the store as a file, which docs/fleet.md defines: a run file with more in its first
 * line and a checksum in its last. No I/O. */
#ifndef KS_SPOOL_FILE_H
#define KS_SPOOL_FILE_H
#include "storage/queue.h"

enum { KS_SPOOL_VERSION = 1 };

void ks_spool_file_write(struct ks_buf *out, const struct ks_update *update);

/* The update points to the other members, so do not copy one. */
struct ks_spool_file {
    struct ks_update update;
    struct ks_lease lease;
    struct ks_list log;
    json_t *header;
};
/* Clear the file whatever the result. */
int ks_spool_file_read(struct ks_spool_file *out, const struct ks_buf *text, struct ks_error *err);
void ks_spool_file_clear(struct ks_spool_file *file);
#endif
