/* Finds and opens vendor libraries at run time. They stay loaded until the process ends. */
#ifndef KS_LOADER_H
#define KS_LOADER_H
#include "core/error.h"

struct ks_library {
    void *handle;
    const char *path; /* the file that was really loaded */
};

/* Looks for the first of the sonames (ending with NULL) that exists: in `folders` (separated by
 * colons, or NULL) and LD_LIBRARY_PATH, among the wheels in a folder "vendor" beside the worker, by
 * the system's loader, in CUDA toolkits, then among the wheels of the Python installations that the
 * environment points to. */
int ks_library_find(struct ks_library *out, const char *const *sonames, const char *folders,
                    struct ks_error *err);
/* `what` names the library in the error, which is KS_E_UNSUPPORTED; the path may be NULL. */
int ks_library_open(struct ks_library *out, const char *path, const char *what,
                    struct ks_error *err);
/* Loads every library that matches the pattern, from the folder of `path` (which may be NULL). For
 * those that a vendor's library opens by a bare name, which finds a wheel's copy only if loaded. */
void ks_library_preload(const char *path, const char *pattern);
#define ks_library_missing(what, err) \
    ks_fail(err, KS_E_UNSUPPORTED, "%s was not found; `kernscope doctor` says how to get it", what)

struct ks_symbol {
    const char *name;
    void *slot; /* the address of a function pointer */
    bool optional;
};
int ks_library_bind(const struct ks_library *library, const struct ks_symbol *symbols, size_t count,
                    struct ks_error *err);

/* For lists of functions. Both expand the name first, so cuMemAlloc binds cuMemAlloc_v2, as the
 * header means it to. KS_SYMBOL refers to a struct of pointers that the file calls KS_API. */
#define KS_FUNCTION_POINTER(name) __typeof__(name) *(name);
#define KS_STRINGIFY(name) #name
#define KS_SYMBOL(name) {KS_STRINGIFY(name), &KS_API.name, false},
#endif
