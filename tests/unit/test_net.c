#include "tests/unit/support.h"

#include <errno.h>

#include "common/net.h"

static bool taken[IPPORT_RESERVED];

/* Stands in for the kernel, since the test is not root and the ports are the machine's. */
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's are reserved
int bind(int fd, __CONST_SOCKADDR_ARG address, socklen_t length)
{
    int port = ntohs(address.__sockaddr_in__->sin_port);
    assert_in_range(port, 1, IPPORT_RESERVED - 1);
    errno = EADDRINUSE;
    return taken[port] ? -1 : (taken[port] = true, 0);
}

static void a_source_port_is_none_that_a_service_needs(void **state)
{
    static const int needed[] = {749, 873, 875, 892, 953, 988, 993, 995, 1020, 1021, 1022, 1023};
    unsigned count = 0;
    while (net_bind_privileged(-1, AF_INET, count * 7))
        count++;
    assert_int_equal(count, 63);
    for (size_t i = 0; i < LENGTH(needed); i++)
        assert_false(taken[needed[i]]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_source_port_is_none_that_a_service_needs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
