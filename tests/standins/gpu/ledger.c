#include "gpu/ledger.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "gpu/config.h"
#include "gpu/support.h"

/* Byte 0 serialises allocations. Each process locks the first byte of a slot and as many more as
 * it has allocated, so the length of its lock tells the others. The file itself stays empty. */
enum { SLOTS = 64, SLOT_SHIFT = 48 };

static off_t slot_start(int slot)
{
    return (off_t)(slot + 1) << SLOT_SHIFT;
}

static bool set_lock(const struct si_ledger *ledger, int command, short type, off_t start,
                     off_t length)
{
    struct flock range = {.l_type = type, .l_start = start, .l_len = length};
    while (fcntl(ledger->fd, command, &range) != 0)
        if (errno != EINTR)
            return false;
    return true;
}

bool si_ledger_open(struct si_ledger *ledger, int gpu)
{
    char name[32];
    snprintf(name, sizeof name, "gpu%d.lock", gpu);
    *ledger = (struct si_ledger){.fd = si_open(name, O_RDWR | O_CREAT)};
    if (ledger->fd < 0)
        ledger->fd = memfd_create(name, MFD_CLOEXEC); /* no folder, so nobody to share with */

    for (int slots = si_config()->exclusive ? 1 : SLOTS; ledger->slot < slots; ledger->slot++)
        if (set_lock(ledger, F_SETLK, F_WRLCK, slot_start(ledger->slot), 1))
            return true;
    si_ledger_close(ledger);
    return false;
}

void si_ledger_close(struct si_ledger *ledger)
{
    close(ledger->fd);
}

size_t si_ledger_total_bytes(void)
{
    return (size_t)si_config()->memory_mb << 20;
}

size_t si_ledger_free_bytes(const struct si_ledger *ledger)
{
    size_t used = ledger->held_bytes, total = si_ledger_total_bytes();
    for (int slot = 0; slot < SLOTS; slot++) {
        struct flock other = {.l_type = F_WRLCK, .l_start = slot_start(slot), .l_len = 1};
        if (fcntl(ledger->fd, F_GETLK, &other) == 0 && other.l_type != F_UNLCK)
            used += other.l_len - 1;
    }
    return total - SI_MIN(used, total);
}

bool si_ledger_take(struct si_ledger *ledger, size_t bytes)
{
    set_lock(ledger, F_SETLKW, F_WRLCK, 0, 1);
    bool fits = bytes <= si_ledger_free_bytes(ledger);
    if (fits) {
        ledger->held_bytes += bytes;
        set_lock(ledger, F_SETLK, F_WRLCK, slot_start(ledger->slot), 1 + ledger->held_bytes);
    }
    set_lock(ledger, F_SETLK, F_UNLCK, 0, 1);
    return fits;
}

void si_ledger_give(struct si_ledger *ledger, size_t bytes)
{
    ledger->held_bytes -= bytes;
    set_lock(ledger, F_SETLK, F_UNLCK, slot_start(ledger->slot) + 1 + ledger->held_bytes, bytes);
}
