#include "api/shapes.h"

const struct ks_shape ks_pivot_shapes[] = {{0}};
