#define KS_FORMAT_6_MODELS ""
