/* The daemon's settings. A flag beats the environment, which beats the INI file. */
#ifndef KS_SETTINGS_H
#define KS_SETTINGS_H
#include "core/param.h"

extern const struct ks_param ks_setting_table[];

/* Strings are borrowed from `values`; the optional ones may be NULL, and numbers KS_NULL. */
struct ks_settings {
    json_t *values;
    json_t *for_tools; /* those of them that drivers get, with absolute paths */
    json_t *recipes;   /* as core/recipe.h loads them; NULL for none */
    json_t *webhooks;  /* as daemon/webhook_file.h loads them; likewise */
    const char *public_url;
    double alert_check_s;
    const char *listen, *data, *scratch, *devices, *library_path, *pass_env, *lock_dir, *model_dirs;
    const char *store, *node_name, *node_labels;
    json_t *labels; /* node_labels, as an object of strings */
    double heartbeat_s;
    int64_t spool_mb;
    bool until_idle, picks_folder; /* the latter: of those under `data`, as daemon/folder.h says */
    const char *store_name;        /* to show: the data folder, or `store` without its password */
    bool require_tokens, allow_commands;
    int64_t cpu_threads, max_queued, max_connections, max_upload_mb, max_uploads;
    int64_t program_memory_mb, program_scratch_mb, lock_clocks_mhz;
    int64_t model_cache_mb;
    double job_timeout_s, step_timeout_s;
};

/* `flags` holds checked values by name. Clear the settings whatever the result. */
int ks_settings_load(struct ks_settings *settings, json_t *flags, struct ks_error *err);
void ks_settings_clear(struct ks_settings *settings);

/* Adds, for each row that `values` lacks, the variable KERNSCOPE_<NAME> if it is set. */
int ks_settings_from_environment(json_t *values, const struct ks_param *table,
                                 struct ks_error *err);

/* Steps through a list separated by commas or spaces. Returns false at its end. */
enum { KS_ITEM_SIZE = 128 };
bool ks_settings_next_item(const char **list, char item[KS_ITEM_SIZE]);
#endif
