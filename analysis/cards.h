/* What the makers publish about their GPUs, as data. analysis/roofs.h finds a run's. */
#ifndef KS_CARDS_H
#define KS_CARDS_H
#include "analysis/names.h"

struct ks_architecture {
    const char *id; /* NVIDIA's compute capability, or AMD's target */
    /* Dense operations of one multiprocessor in a cycle; 0 if it has none, or none is published. */
    int vector[KS_OPERANDS], tensor[KS_OPERANDS];
    bool sparse;    /* 2:4 doubles the tensor rates */
    int top_mhz;    /* the most that any card of it boosts to */
    int shared_kib; /* of a multiprocessor; 0 for AMD, whose blocks are limited otherwise */
};

enum ks_card_form { KS_FORM_ANY, KS_FORM_SXM, KS_FORM_PCIE, KS_FORM_NVL };
enum {
    KS_CARD_BOOSTS = 1,     /* it runs above its rated clock when it is cool */
    KS_CARD_HALF_FLOAT = 2, /* tensor cores that sum in FP32 run at half rate */
    KS_CARD_HALF_INT = 4,
    KS_CARD_TWO_DIES = 8, /* programs see two devices, and the row is one of them */
};

struct ks_card {
    const char *model; /* lower case, with a space wherever letters and digits meet */
    const char *architecture;
    int sms, mhz, gbps, cache_mib;
    int traits;
    /* Where a model has several rows; 0 for any. */
    enum ks_card_form form;
    int memory_gb;
    int tensor_mhz; /* the clock of the published tensor rates, where it is not `mhz` */
};

extern const struct ks_card ks_cards[]; /* ends with a NULL model */

const struct ks_architecture *ks_architecture_find(const char *id); /* or NULL */
#endif
