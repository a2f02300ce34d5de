/* What the processes on one GPU share: its memory and, in exclusive mode, its single context.
 * Both are record locks on a file, which the kernel lifts however a process ends. */
#ifndef SI_LEDGER_H
#define SI_LEDGER_H
#include <stdbool.h>
#include <stddef.h>

struct si_ledger {
    int fd, slot;
    size_t held_bytes;
};

/* False if the GPU takes no further context. */
bool si_ledger_open(struct si_ledger *ledger, int gpu);
void si_ledger_close(struct si_ledger *ledger);
size_t si_ledger_total_bytes(void);
size_t si_ledger_free_bytes(const struct si_ledger *ledger);
/* False if the GPU has less than `bytes` left. */
bool si_ledger_take(struct si_ledger *ledger, size_t bytes);
void si_ledger_give(struct si_ledger *ledger, size_t bytes);
#endif
