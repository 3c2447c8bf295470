/* Handing the overlay's key over a launch channel that others can read, as Slurm's can be. The
 * daemon greets with a public key made for the purpose, and the starter answers with one of its own
 * and the overlay's key masked by their shared secret. */
#ifndef OOB_SEAL_H
#define OOB_SEAL_H

#include "oob/tls.h"

#define SEAL_PUBLIC_SIZE 32

struct seal;

struct seal *seal_new(uint8_t public_key[SEAL_PUBLIC_SIZE]);
void seal_free(struct seal *seal);

/* Masks or unmasks the key. Use a seal once. False if `theirs` is no public key. */
bool seal_apply(const struct seal *seal, rc_bytes theirs, uint8_t key[KEY_SIZE]);

#endif
