/* The files of a model: an ONNX file, and those with its external data. */
#ifndef KS_MODEL_FILES_H
#define KS_MODEL_FILES_H
#include "core/json.h"

#define KS_MODEL_GRAPH "model.onnx" /* what a stored one is called */
enum { KS_MAX_MODEL_FILES = 4096, KS_MODEL_FILE_SIZE = 256 };

/* Spells the path of external data without "./" and doubled slashes. False if some tool could take
 * it for anything but a file in or below the model's folder. */
bool ks_model_file_path(char out[KS_MODEL_FILE_SIZE], const char *location);

/* Sets the real path of `path` in `folder`, and returns whether it exists and, with its links
 * followed, is still inside. An absolute `path` stands for itself. `out` holds PATH_MAX bytes. */
bool ks_model_file_inside(char *out, const char *folder, const char *path);

/* Sets *out to a list of the job's own strings that name a file or a stored model to a model tool:
 * in its params, its sweep and its arms. The job need not have been checked. */
int ks_model_files_of_job(json_t **out, const json_t *job, struct ks_error *err);

/* Appends the first inputs of an ONNX file's description, as "x fp32 [batch, 3, ?, ?], ...". */
void ks_model_show_inputs(struct ks_buf *out, const json_t *inputs, size_t most);
#endif
