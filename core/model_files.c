#include "core/model_files.h"

#include "core/text.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

bool ks_model_file_path(char out[KS_MODEL_FILE_SIZE], const char *location)
{
    if (*location == '/' || strlen(location) >= KS_MODEL_FILE_SIZE || !ks_text_is_utf8(location))
        return false;
    /* To ONNX Runtime, a location between stars means an address in its memory. */
    for (const char *at = location; *at; at++)
        if ((unsigned char)*at < ' ' || strchr("\\*\"", *at))
            return false;
    size_t used = 0;
    for (size_t length; *location; location += length + (location[length] == '/')) {
        length = strcspn(location, "/");
        if (length > NAME_MAX || (length == 2 && ks_text_starts(location, "..")))
            return false;
        if (length > 1 || (length && *location != '.'))
            used += (size_t)snprintf(out + used, KS_MODEL_FILE_SIZE - used, "%s%.*s",
                                     used ? "/" : "", (int)length, location);
    }
    return used > 0;
}

bool ks_model_file_inside(char *out, const char *folder, const char *path)
{
    char root[PATH_MAX], joined[2 * PATH_MAX];
    if (!realpath(folder, root))
        return false;
    snprintf(joined, sizeof joined, "%s/%s", *path == '/' ? "" : root, path);
    size_t length = root[1] ? strlen(root) : 0;
    return realpath(joined, out) && ks_text_starts(out, root) && out[length] == '/';
}
