/* Recipes: command templates with typed parameters, which the operator keeps in JSON files. */
#ifndef KS_RECIPE_H
#define KS_RECIPE_H
#include "core/json.h"

/* Sets *out to an object of checked recipes by name, from the settings recipes, recipe_paths and
 * python. Each has "summary", "settings", "params", perhaps "paths", and their values in "places".
 */
int ks_recipes_load(json_t **out, const json_t *settings, struct ks_error *err);
/* Checks one as a file has it. */
int ks_recipe_read(json_t **out, json_t *given, struct ks_error *err);

/* Checks `params` against the recipe that they name, adds its defaults, and builds the program. */
int ks_recipe_resolve(json_t **out, const json_t *recipes, json_t *params, struct ks_error *err);

/* A list of names, summaries and parameters. The commands are left out: they may hold secrets. */
json_t *ks_recipes_describe(const json_t *recipes);
/* Those that have the paths they need, with only their summaries and parameters, for other nodes.
 * Resolving against one checks the parameters, and builds no program. */
json_t *ks_recipes_outline(const json_t *recipes);
#endif
