#include "collectors/tools/amd/amd.h"

int ks_amd_survey(struct ks_survey *survey, struct ks_error *err)
{
    (void)survey;
    (void)err;
    return 0;
}
