/* A node's copies of a fleet's stored models, in DATA/models/cache. Safe from any thread. */
#ifndef KS_MODELS_FETCH_H
#define KS_MODELS_FETCH_H
#include "daemon/models.h"
#include "daemon/task.h"

/* Brings the job's stored models here, and keeps them until the release, which is due whatever the
 * result. It waits out a database that is away. On SQLite both do nothing. */
int ks_models_fetch(struct ks_task *task, struct ks_error *err);
void ks_models_release(const struct ks_task *task);

/* As ks_models_resolve, for a task after its fetch. It does not use the database. */
int ks_models_of_task(char path[PATH_MAX], char id[KS_MODEL_ID_SIZE], const struct ks_task *task,
                      const char *model, struct ks_error *err);
#endif
