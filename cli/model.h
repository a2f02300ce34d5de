/* Local model files, and their way to the daemon. */
#ifndef KS_CLI_MODEL_H
#define KS_CLI_MODEL_H
#include "cli/verb.h"

/* Stores each ONNX file on this machine that the job names as a `model`, and puts its id there. */
int ks_model_store_local(json_t *job, const struct ks_command *command, struct ks_error *err);
#endif
