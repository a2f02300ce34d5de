/* The replies that are not records, in a shorthand: "Name" refers to a schema, "[x" is a list of x,
 * "x?" may be null, and lower case is a JSON type. A member named "x?" may be left out. Each table
 * ends with an empty row. */
#ifndef KS_SHAPES_H
#define KS_SHAPES_H

struct ks_shape {
    const char *name;
    struct ks_shape_member {
        const char *name, *type, *help;
    } members[32];
};

extern const struct ks_shape ks_comparison_shapes[], ks_sweep_shapes[], ks_pivot_shapes[],
    ks_model_shapes[];
extern const struct ks_shape ks_fleet_shapes[];
#endif
