#include "core/oom.h"

#include "core/text.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>

int64_t ks_oom_kills(void)
{
    static const char key[] = "oom_kill ";
    int64_t count = KS_NULL;
    char line[128];
    FILE *file = fopen("/proc/vmstat", "re");
    if (!file)
        return count;
    while (count == KS_NULL && fgets(line, sizeof line, file))
        if (ks_text_starts(line, key))
            count = strtoll(line + sizeof key - 1, NULL, 10);
    fclose(file);
    return count;
}

bool ks_oom_killed(int status, int64_t kills_before)
{
    return (WIFEXITED(status) ? WEXITSTATUS(status) - 128 : WTERMSIG(status)) == SIGKILL &&
           kills_before != KS_NULL && ks_oom_kills() > kills_before;
}
