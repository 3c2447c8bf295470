/* An OpenSSL library context that knows only the algorithms that links use. */
#ifndef OOB_ALGORITHMS_H
#define OOB_ALGORITHMS_H

#include <openssl/types.h>

/* Made at the first call and constant from then on, so all overlays of a process share it. It is
 * apart from the program's own context, and neither's settings reach the other. */
OSSL_LIB_CTX *algorithms(void);

#endif
