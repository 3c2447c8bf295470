AC_INIT([Rollcall], [0.1.0], [], [rollcall])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIR([build-aux])
AM_INIT_AUTOMAKE([foreign subdir-objects -Wall -Werror])
AM_SILENT_RULES([yes])

AC_PROG_CC
AM_PROG_AR
LT_INIT([disable-static pic-only])
# Files in different folders may have one name. libtool copes, and says so in every build.
AC_CONFIG_COMMANDS([quiet-libtool], [sed -i 's/echo "copying selected object/: &/' libtool])

PKG_CHECK_MODULES([EVENT], [libevent_core >= 2.1])
PKG_CHECK_MODULES([CRYPTO], [libcrypto >= 3.0])
PKG_CHECK_MODULES([SSL], [libssl >= 3.0])
PKG_CHECK_MODULES([JANSSON], [jansson])
PKG_CHECK_MODULES([HWLOC], [hwloc >= 2.5])
PKG_CHECK_MODULES([CMOCKA], [cmocka], [], [AC_MSG_NOTICE([make check needs cmocka])])

AC_ARG_WITH([pmix], AS_HELP_STRING([--without-pmix], [do not host PMIx, which Open MPI needs]))
AS_IF([test "$with_pmix" != no], [PKG_CHECK_MODULES([PMIX], [pmix >= 4.2], [with_pmix=yes], [
    AS_IF([test "$with_pmix" = yes], [AC_MSG_ERROR([libpmix 4.2 or later was not found])])
    AC_MSG_WARN([libpmix was not found: programs built with Open MPI will not run])])])
PKG_CHECK_VAR([PMIX_LIBDIR], [pmix], [libdir])
AM_CONDITIONAL([WITH_PMIX], [test "$with_pmix" = yes])
AM_COND_IF([WITH_PMIX], [
    AC_DEFINE([HAVE_PMIX], [1], [Whether PMIx is hosted.])
    AC_DEFINE_UNQUOTED([PMIX_LIBDIR], ["$PMIX_LIBDIR"], [Where libpmix was found.])
    PMIX_CFLAGS=$(echo " $PMIX_CFLAGS" | sed 's/ -I/ -isystem /g')])

AC_ARG_ENABLE([static-command], AS_HELP_STRING([--enable-static-command],
    [link OpenSSL, libevent and jansson into the command, at a fixed address. It starts sooner, but
    has to be rebuilt for their security updates]))
AM_CONDITIONAL([STATIC_COMMAND], [test "$enable_static_command" = yes])

AC_ARG_WITH([rdma], AS_HELP_STRING([--without-rdma], [leave out --transport rdma]))
AS_IF([test "$with_rdma" != no], [PKG_CHECK_MODULES([RDMA], [librdmacm libibverbs], [with_rdma=yes], [
    AS_IF([test "$with_rdma" = yes], [AC_MSG_ERROR([librdmacm or libibverbs was not found])])
    AC_MSG_NOTICE([rdma-core was not found: there will be no --transport rdma])])])
AM_CONDITIONAL([WITH_RDMA], [test "$with_rdma" = yes])
AM_COND_IF([WITH_RDMA], [AC_DEFINE([HAVE_RDMA], [1], [Whether links can use RDMA.])])

AC_ARG_ENABLE([werror], AS_HELP_STRING([--enable-werror], [treat warnings as errors]))
AS_IF([test "$enable_werror" = yes], [AC_SUBST([WERROR], [-Werror])])

AC_CONFIG_HEADERS([config.h])
AC_CONFIG_FILES([Makefile rollcall.pc])
AC_OUTPUT
