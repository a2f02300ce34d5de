/* The files of a model: an ONNX file, and those with its external data. */
#ifndef KS_MODEL_FILES_H
#define KS_MODEL_FILES_H
#include "core/error.h"

enum { KS_MAX_MODEL_FILES = 4096, KS_MODEL_FILE_SIZE = 512 };

/* Spells the path of external data without "./" and doubled slashes. False if some tool could take
 * it for anything but a file in or below the model's folder. */
bool ks_model_file_path(char out[KS_MODEL_FILE_SIZE], const char *location);

/* Sets the real path of `path` in `folder`, and returns whether it exists and, with its links
 * followed, is still inside. An absolute `path` stands for itself. `out` holds PATH_MAX bytes. */
bool ks_model_file_inside(char *out, const char *folder, const char *path);
#endif
