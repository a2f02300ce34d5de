/* What the stand-in's two files share. */
#ifndef SI_ORT_OPTIONS_H
#define SI_ORT_OPTIONS_H
#include "collectors/tools/onnxruntime/api.h"
#include "gpu/config.h"
#include "gpu/support.h"

#include <limits.h>

#define SETTING(key, fallback) si_live_setting("onnxruntime", key, fallback)
#define TEXT_SIZE 4096

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define DECLARE(position, result, name, parameters) result name parameters;
/* NOLINTEND(bugprone-macro-parentheses) */
KS_ORT_FUNCTIONS(DECLARE)

/* Of a session, or of one provider. `text` has " key=value" for each but the engines' folder. */
struct options {
    char text[TEXT_SIZE], engines[PATH_MAX];
    bool cuda, tensorrt, profiles, saves;
};

/* A status. */
KS_PRINTF(1) void *ort_failure(const char *format, ...);
#endif
