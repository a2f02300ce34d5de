#include "daemon/secrets.h"

#include "core/text.h"
#include "storage/postgres_address.h"

#include <errno.h>
#include <string.h>
#include <sys/prctl.h>

void ks_secrets_hide_arguments(char *const *argv)
{
    for (; *argv; argv++) {
        char *equals = ks_text_starts(*argv, "--") ? strchr(*argv, '=') : NULL;
        char *value = equals ? equals + 1 : *argv;
        char *rest = ks_text_starts(value, "postgres") ? strstr(value, "://") : NULL;
        if (rest && ks_address_has_secret(value))
            memset(rest + 3, '*', strlen(rest + 3));
    }
}

int ks_secrets_guard(const struct ks_settings *settings, struct ks_error *err)
{
    static const char *const variables[] = {"KERNSCOPE_STORE", "PGPASSWORD", NULL};
    if (!ks_address_has_secret(settings->store))
        return 0;
    char name[KS_ITEM_SIZE];
    for (const char *list = settings->pass_env; ks_settings_next_item(&list, name);)
        if (ks_text_index(variables, name) >= 0)
            return ks_fail(err, KS_E_INVALID,
                           "pass_env names %s, which would give jobs the database's password; take "
                           "it out",
                           name);
    if (prctl(PR_SET_DUMPABLE, 0))
        return ks_fail(err, KS_E_FAILED, "cannot close the daemon's memory: %s", strerror(errno));
    return 0;
}
