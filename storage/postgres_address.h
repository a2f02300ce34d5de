/* The address of a fleet's store, which may hold a password. No message here repeats one. No I/O.
 */
#ifndef KS_STORAGE_POSTGRES_ADDRESS_H
#define KS_STORAGE_POSTGRES_ADDRESS_H
#include "core/error.h"

/* KS_E_INVALID unless libpq would read it as it was meant. */
int ks_address_check(const char *url, struct ks_error *err);

/* Only the user, hosts, ports and database, for people to read. */
enum { KS_ADDRESS_SIZE = 256 };
const char *ks_address_show(char out[KS_ADDRESS_SIZE], const char *url);

/* Whether it, or the environment, gives libpq a password. */
bool ks_address_has_secret(const char *url);
#endif
