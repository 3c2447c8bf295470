#include "parcel.h"

#include <assert.h>
#include <string.h>
#include <sys/socket.h>

union control {
    struct cmsghdr header;
    char space[CMSG_SPACE(PARCEL_MAX_FDS * sizeof(int))];
};

ssize_t parcel_send(int socket, rc_bytes bytes, const int *fds, size_t fd_count)
{
    assert(fd_count <= PARCEL_MAX_FDS);
    union control control = {0};
    struct iovec all = {(void *)bytes.data, bytes.size};
    struct msghdr message = {.msg_iov = &all, .msg_iovlen = 1};
    if (fd_count) {
        control.header.cmsg_len = CMSG_LEN(fd_count * sizeof *fds);
        control.header.cmsg_level = SOL_SOCKET;
        control.header.cmsg_type = SCM_RIGHTS;
        memcpy(CMSG_DATA(&control.header), fds, fd_count * sizeof *fds);
        message.msg_control = &control;
        message.msg_controllen = CMSG_SPACE(fd_count * sizeof *fds);
    }
    return sendmsg(socket, &message, MSG_DONTWAIT | MSG_NOSIGNAL);
}

ssize_t parcel_receive(int socket, void *room, size_t size, struct parcel_fds *fds)
{
    union control control;
    struct msghdr message = {.msg_iov = &(struct iovec){room, size},
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = sizeof control};
    ssize_t received = recvmsg(socket, &message, MSG_CMSG_CLOEXEC);
    const struct cmsghdr *header = received > 0 ? CMSG_FIRSTHDR(&message) : NULL;
    fds->count = 0;
    if (header && header->cmsg_type == SCM_RIGHTS) {
        fds->count = (header->cmsg_len - CMSG_LEN(0)) / sizeof *fds->at;
        memcpy(fds->at, CMSG_DATA(header), fds->count * sizeof *fds->at);
    }
    return received;
}
