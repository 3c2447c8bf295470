ACLOCAL_AMFLAGS = -I build-aux

AM_CPPFLAGS = -D_GNU_SOURCE -I$(srcdir)/include \
	$(EVENT_CFLAGS) $(CRYPTO_CFLAGS) $(SSL_CFLAGS) $(JANSSON_CFLAGS) $(HWLOC_CFLAGS) $(RDMA_CFLAGS)
AM_CFLAGS = -std=c11 -pthread -fstack-protector-strong -fno-semantic-interposition \
	-Wall -Wextra -Wshadow -Wconversion -Wformat=2 -Wvla -Wundef \
	-Wstrict-prototypes -Wmissing-prototypes $(WERROR)

include_HEADERS = include/rollcall.h
pkgconfigdir = $(libdir)/pkgconfig
pkgconfig_DATA = rollcall.pc
completiondir = $(datadir)/bash-completion/completions
dist_completion_DATA = completion/rollcall

# The pages are laid out as they are here, so that their links hold.
dist_doc_DATA = CHANGELOG.md CONTRIBUTING.md LICENSE README.md
pagesdir = $(docdir)/docs
dist_pages_DATA = $(srcdir)/docs/*.md docs/launch-time.svg
examplesdir = $(docdir)/examples
dist_examples_DATA = $(srcdir)/examples/*.c

# The tarball holds all that git tracks: tests/e2e/test_install.py names what is missing.
EXTRA_DIST = .gitignore \
	debian/.gitignore debian/changelog debian/control debian/copyright debian/not-installed \
	debian/rules debian/source $(srcdir)/debian/*.install

# The command carries the library inside it, so it runs from any prefix and loads one file less.
noinst_LTLIBRARIES = libcore.la
libcore_la_SOURCES =
# libcrypto first: the loader looks up thousands of its symbols at each start, in this order.
LIBS = $(CRYPTO_LIBS) $(SSL_LIBS) $(EVENT_LIBS)

lib_LTLIBRARIES = librollcall.la
librollcall_la_SOURCES =
librollcall_la_LIBADD = libcore.la
librollcall_la_LDFLAGS = -version-info 0:0:0 -export-symbols-regex '^rc_'

# These have the prefix in them, and configure may be run again with another.
EXTRA_librollcall_la_DEPENDENCIES = Makefile
$(liboptions_la_OBJECTS): Makefile

check_PROGRAMS =
EXTRA_PROGRAMS =
check_LTLIBRARIES =
TESTS = $(check_PROGRAMS)
LDADD = libcore.la $(CMOCKA_LIBS)

include wire/files.am
include routed/files.am
include rml/files.am
include grpcomm/files.am
include oob/files.am
include oob/rdma/files.am
include launch/files.am
include launch/hosts/files.am
include job/files.am
include tests/wire/files.am
include tests/oob/files.am
include tests/launch/files.am
include tests/sim/files.am
include tests/routed/files.am
include tests/rml/files.am
include tests/grpcomm/files.am
include tests/guest/files.am
include tests/fuzz/files.am
include job/place/files.am
include cli/files.am
include man/files.am
include tests/cluster/files.am

# bench/run builds these when it needs them.
EXTRA_PROGRAMS += bench/bare_tcp bench/messages
EXTRA_DIST += bench/run $(srcdir)/bench/*.c $(srcdir)/bench/*.py
bench_bare_tcp_LDADD =
bench_messages_LDADD = libcore.la
