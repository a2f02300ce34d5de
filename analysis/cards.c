#include "analysis/cards.h"

#include "core/text.h"

/* Rates are in the order of enum ks_operand: unknown, FP64, FP32, TF32, FP16, BF16, FP8, INT8, FP4
 * and INT4. Times multiprocessors and clock, they give the data sheets' figures. */
/* clang-format off */
static const struct ks_architecture architectures[] = {
    {"6.0",    {0,  64, 128, 0, 256},            {0},                                                    false, 1480, 64},
    {"7.0",    {0,  64, 128, 0, 256, 0, 0, 512}, {0,   0,   0,    0, 1024},                              false, 1912, 96},
    {"7.5",    {0,   4, 128, 0, 256, 0, 0, 512}, {0,   0,   0,    0, 1024,    0,     0,  2048, 0, 4096}, false, 2160, 64},
    {"8.0",    {0,  64, 128, 0, 512, 256},       {0, 128,   0, 1024, 2048, 2048,     0,  4096, 0, 8192}, true,  1440, 164},
    {"8.6",    {0,   4, 256, 0, 256, 256},       {0,   0,   0,  512, 1024, 1024,     0,  2048, 0, 4096}, true,  2160, 100},
    {"8.9",    {0,   4, 256, 0, 256, 256},       {0,   0,   0,  512, 1024, 1024,  2048,  2048, 0, 4096}, true,  3120, 100},
    {"9.0",    {0, 128, 256, 0, 512, 512},       {0, 256,   0, 2048, 4096, 4096,  8192,  8192},          true,  1980, 228},
    {"10.0",   {0,   0, 256},                    {0,   0,   0, 4096, 8192, 8192, 16384, 16384, 32768},   true,  2062, 228},
    {"12.0",   {0,   0, 256, 0, 256, 256},       {0,   0,   0,  512, 1024, 1024,  2048,  2048, 4096},    true,  3210, 100},
    {"gfx908", {0,  64, 128},                    {0,   0, 256,    0, 1024,  512,     0,  1024},          false, 1502, 0},
    {"gfx90a", {0, 128, 128},                    {0, 256, 256,    0, 1024, 1024,     0,  1024},          false, 1700, 0},
    {"gfx942", {0, 128, 256},                    {0, 256, 256, 1024, 2048, 2048,  4096,  4096},          true,  2100, 0},
};
/* clang-format on */

enum { FIXED = 0, DESK = KS_CARD_BOOSTS, GEFORCE = KS_CARD_BOOSTS | KS_CARD_HALF_FLOAT };

#define CARD(model, architecture, sms, mhz, gbps, cache_mib, ...) \
    { \
        model, architecture, sms, mhz, gbps, cache_mib, .traits = __VA_ARGS__ \
    }
const struct ks_card ks_cards[] = {
    CARD("p 100", "6.0", 56, 1480, 732, 4, FIXED, KS_FORM_SXM, 16),
    CARD("p 100", "6.0", 56, 1329, 732, 4, FIXED, KS_FORM_PCIE, 16),
    CARD("gp 100", "6.0", 56, 1443, 732, 4, DESK),
    CARD("v 100", "7.0", 80, 1530, 900, 6, FIXED, KS_FORM_SXM),
    CARD("v 100", "7.0", 80, 1380, 900, 6, FIXED, KS_FORM_PCIE),
    CARD("v 100 s", "7.0", 80, 1597, 1134, 6, FIXED),
    CARD("gv 100", "7.0", 80, 1627, 870, 6, DESK),
    CARD("titan v", "7.0", 80, 1455, 651, 5, DESK),
    CARD("t 4", "7.5", 40, 1590, 320, 4, FIXED),
    CARD("a 100", "8.0", 108, 1410, 1555, 40, FIXED, KS_FORM_ANY, 40),
    CARD("a 100", "8.0", 108, 1410, 2039, 40, FIXED, KS_FORM_SXM, 80),
    CARD("a 100", "8.0", 108, 1410, 1935, 40, FIXED, KS_FORM_PCIE, 80),
    CARD("a 800", "8.0", 108, 1410, 1555, 40, FIXED, KS_FORM_ANY, 40),
    CARD("a 800", "8.0", 108, 1410, 2039, 40, FIXED, KS_FORM_SXM, 80),
    CARD("a 800", "8.0", 108, 1410, 1935, 40, FIXED, KS_FORM_PCIE, 80),
    CARD("a 30", "8.0", 56, 1440, 933, 24, FIXED),
    CARD("a 2", "8.6", 10, 1770, 200, 2, FIXED),
    CARD("a 10", "8.6", 72, 1695, 600, 6, FIXED),
    CARD("a 40", "8.6", 84, 1740, 696, 6, FIXED),
    CARD("l 4", "8.9", 58, 2040, 300, 48, FIXED),
    CARD("l 40", "8.9", 142, 2490, 864, 96, KS_CARD_HALF_FLOAT | KS_CARD_HALF_INT),
    CARD("l 40 s", "8.9", 142, 2520, 864, 96, FIXED),
    CARD("h 100", "9.0", 132, 1980, 3352, 50, FIXED, KS_FORM_SXM, 80, 1830),
    CARD("h 100", "9.0", 114, 1755, 2039, 50, FIXED, KS_FORM_PCIE, 80, 1620),
    CARD("h 100", "9.0", 132, 1785, 3938, 60, FIXED, KS_FORM_NVL, 94, 1545),
    CARD("h 200", "9.0", 132, 1980, 4800, 60, FIXED, KS_FORM_SXM, 0, 1830),
    CARD("h 200 nvl", "9.0", 132, 1785, 4800, 60, FIXED, KS_FORM_ANY, 0, 1545),
    /* Its name gives the size of the host's memory, which does not tell these two apart. */
    CARD("gh 200", "9.0", 132, 1980, 4000, 60, FIXED, KS_FORM_ANY, 0, 1830),
    CARD("gh 200", "9.0", 132, 1980, 4900, 60, FIXED, KS_FORM_ANY, 0, 1830),
    CARD("b 200", "10.0", 148, 1965, 8000, 126, FIXED, KS_FORM_ANY, 0, 1856),

    CARD("titan rtx", "7.5", 72, 1770, 672, 6, DESK),
    CARD("quadro rtx 4000", "7.5", 36, 1545, 416, 4, DESK),
    CARD("quadro rtx 5000", "7.5", 48, 1815, 448, 4, DESK),
    CARD("quadro rtx 6000", "7.5", 72, 1770, 672, 6, DESK),
    CARD("quadro rtx 8000", "7.5", 72, 1770, 672, 6, DESK),
    CARD("a 2000", "8.6", 26, 1200, 288, 3, DESK),
    CARD("a 4000", "8.6", 48, 1560, 448, 4, DESK),
    CARD("a 4500", "8.6", 56, 1650, 640, 6, DESK),
    CARD("a 5000", "8.6", 64, 1695, 768, 6, DESK),
    CARD("a 5500", "8.6", 80, 1665, 768, 6, DESK),
    CARD("a 6000", "8.6", 84, 1800, 768, 6, DESK),
    CARD("4000 ada", "8.9", 48, 2175, 360, 48, DESK),
    CARD("4500 ada", "8.9", 60, 2580, 432, 48, DESK),
    CARD("5000 ada", "8.9", 100, 2550, 576, 72, DESK),
    CARD("6000 ada", "8.9", 142, 2505, 960, 96, DESK),
    CARD("pro 6000", "12.0", 188, 2617, 1792, 128, DESK),

    CARD("2060", "7.5", 30, 1680, 336, 3, GEFORCE, KS_FORM_ANY, 6),
    CARD("2060 super", "7.5", 34, 1650, 448, 4, GEFORCE),
    CARD("2070", "7.5", 36, 1620, 448, 4, GEFORCE),
    CARD("2070 super", "7.5", 40, 1770, 448, 4, GEFORCE),
    CARD("2080", "7.5", 46, 1710, 448, 4, GEFORCE),
    CARD("2080 super", "7.5", 48, 1815, 496, 4, GEFORCE),
    CARD("2080 ti", "7.5", 68, 1545, 616, 6, GEFORCE),
    CARD("3060", "8.6", 28, 1777, 360, 3, GEFORCE, KS_FORM_ANY, 12),
    CARD("3060", "8.6", 28, 1777, 240, 3, GEFORCE, KS_FORM_ANY, 8),
    CARD("3060 ti", "8.6", 38, 1665, 448, 4, GEFORCE),
    CARD("3070", "8.6", 46, 1725, 448, 4, GEFORCE),
    CARD("3070 ti", "8.6", 48, 1770, 608, 4, GEFORCE),
    CARD("3080", "8.6", 68, 1710, 760, 5, GEFORCE, KS_FORM_ANY, 10),
    CARD("3080", "8.6", 70, 1710, 912, 6, GEFORCE, KS_FORM_ANY, 12),
    CARD("3080 ti", "8.6", 80, 1665, 912, 6, GEFORCE),
    CARD("3090", "8.6", 82, 1695, 936, 6, GEFORCE),
    CARD("3090 ti", "8.6", 84, 1860, 1008, 6, GEFORCE),
    CARD("4060", "8.9", 24, 2460, 272, 24, GEFORCE),
    CARD("4060 ti", "8.9", 34, 2535, 288, 32, GEFORCE),
    CARD("4070", "8.9", 46, 2475, 504, 36, GEFORCE),
    CARD("4070 super", "8.9", 56, 2475, 504, 48, GEFORCE),
    CARD("4070 ti", "8.9", 60, 2610, 504, 48, GEFORCE),
    CARD("4070 ti super", "8.9", 66, 2610, 672, 48, GEFORCE),
    CARD("4080", "8.9", 76, 2505, 717, 64, GEFORCE),
    CARD("4080 super", "8.9", 80, 2550, 736, 64, GEFORCE),
    CARD("4090", "8.9", 128, 2520, 1008, 72, GEFORCE),
    CARD("4090 d", "8.9", 114, 2520, 1008, 72, GEFORCE),
    CARD("5060", "12.0", 30, 2497, 448, 32, GEFORCE),
    CARD("5060 ti", "12.0", 36, 2572, 448, 32, GEFORCE),
    CARD("5070", "12.0", 48, 2512, 672, 48, GEFORCE),
    CARD("5070 ti", "12.0", 70, 2452, 896, 48, GEFORCE),
    CARD("5080", "12.0", 84, 2617, 960, 64, GEFORCE),
    CARD("5090", "12.0", 170, 2407, 1792, 96, GEFORCE),

    CARD("mi 100", "gfx908", 120, 1502, 1229, 8, FIXED),
    CARD("mi 210", "gfx90a", 104, 1700, 1638, 8, FIXED),
    CARD("mi 250", "gfx90a", 104, 1700, 1638, 8, KS_CARD_TWO_DIES),
    CARD("mi 250 x", "gfx90a", 110, 1700, 1638, 8, KS_CARD_TWO_DIES),
    /* The driver has one name for both. */
    CARD("mi 250 x mi 250", "gfx90a", 104, 1700, 1638, 8, KS_CARD_TWO_DIES),
    CARD("mi 250 x mi 250", "gfx90a", 110, 1700, 1638, 8, KS_CARD_TWO_DIES),
    CARD("mi 300 a", "gfx942", 228, 2100, 5300, 288, FIXED),
    CARD("mi 300 x", "gfx942", 304, 2100, 5300, 288, FIXED),
    CARD("mi 325 x", "gfx942", 304, 2100, 6000, 288, FIXED),
    {0},
};

const struct ks_architecture *ks_architecture_find(const char *id)
{
    for (size_t i = 0; i < KS_COUNT(architectures); i++)
        if (ks_text_is(id, architectures[i].id))
            return &architectures[i];
    return NULL;
}
