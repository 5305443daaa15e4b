#include "tests/unit/node_support.h"

#include <unistd.h>

#include "common/config/node_spec.h"

/* Two sockets of two cores of two threads. */
static void add_cpus(void)
{
    put("0-3,4,5-7\n", "sys/devices/system/cpu/online");
    for (int cpu = 0; cpu < 8; cpu++) {
        AUTO_FREE char *core = xformat("%d,%d\n", cpu % 4, cpu % 4 + 4);
        put(core, "sys/devices/system/cpu/cpu%d/topology/thread_siblings_list", cpu);
        put(cpu % 4 < 2 ? "0-1,4-5\n" : "2-3,6-7\n",
            "sys/devices/system/cpu/cpu%d/topology/core_siblings_list", cpu);
    }
    put("8.00 4.50 1.00 1/100 7\n", "proc/loadavg");
}

static void test_cpu(void **state)
{
    new_node("");
    add_cpus();
    assert_finds("cpu", "Sockets=2 Cores=4 Threads=8", "ok cpus present (8 online)");
    assert_finds("cpu", "Sockets=1", "fail! cpu count wrong (2 sockets, expected 1)");
    assert_finds("cpu", "Cores=8", "fail! cpu count wrong (4 cores, expected 8)");
    assert_finds("cpu", "Threads=4", "fail! cpu count wrong (8 threads, expected 4)");
    assert_finds("cpu", "MaxLoad=8.1 MaxLoad5=5 MaxLoad15=2", "ok");
    assert_finds("cpu", "MaxLoad=8", "fail load high (8.00 over 1 min, limit 8)");
    assert_true(node.result.consumable);
    assert_finds("cpu", "MaxLoad5=1 LoadPer=core", "fail load high (4.50 over 5 min, limit 4)");
    assert_finds("cpu", "MaxLoad5=1 LoadPer=thread", "ok");
    new_node("");
    assert_finds("cpu", "Cores=4", "unknown");
}

static void test_cpu_against_slurm_conf(void **state)
{
    static const char *const rows[][2] = {
        {"", "none"},
        {"CPUs=1", "none"},
        {"CPUs=4", "ok"},
        {"CPUs=16", "fail! cpus missing (8 online, slurm.conf says 16)"},
        {"Sockets=2 CoresPerSocket=4 ThreadsPerCore=2", "slurm.conf says 16"},
        {"CPUs=8 Sockets=2 CoresPerSocket=4 ThreadsPerCore=2", "ok"},
        {"CPUs=16 Sockets=2 CoresPerSocket=2 ThreadsPerCore=2", "ok"},
        {"Boards=2 Sockets=2 CoresPerSocket=2 ThreadsPerCore=2", "ok"},
        {"CPUs=16\nSlurmdParameters=config_overrides", "none"},
    };
    for (size_t i = 0; i < LENGTH(rows); i++) {
        new_node(rows[i][0]);
        add_cpus();
        assert_contains(probe_type("cpu", ""), rows[i][1]);
    }
}

static void memory_node(const char *slurm)
{
    new_node(slurm);
    put("MemTotal:  8192000 kB\nMemFree: 1 kB\nMemAvailable: 1048576 kB\n"
        "SwapTotal: 2097152 kB\nSwapFree: 1048576 kB\n",
        "proc/meminfo");
}

static void test_memory(void **state)
{
    memory_node("RealMemory=8000");
    assert_contains(probe_type("memory", ""), "ok memory present");
    assert_finds("memory", "MinTotal=7G MaxTotal=8G MinSwap=2G MaxSwap=2G MinAvailable=1G", "ok");
    assert_finds("memory", "MinTotal=8G", "fail memory missing (8000 MiB, expected at least 8192");
    assert_finds("memory", "MaxTotal=7G", "fail memory too large");
    assert_finds("memory", "MinSwap=3G", "fail swap missing");
    assert_finds("memory", "MaxSwap=0", "fail swap too large");
    assert_finds("memory", "MinAvailable=20%", "fail memory low (1 GiB of 7.8 GiB available");
    assert_finds("memory", "MinAvailableWithSwap=2G MinSwapFree=50%", "ok");
    assert_finds("memory", "MinAvailableWithSwap=2.1G", "fail memory and swap low");
    assert_finds("memory", "MinSwapFree=51%", "fail swap low");
    assert_finds("memory", "MaxCorrected=5", "warn memory errors not counted");
    memory_node("RealMemory=8001");
    assert_contains(probe_type("memory", ""),
                    "fail! memory missing (8000 MiB, slurm.conf says RealMemory=8001)");
    memory_node("RealMemory=8001\nSlurmctldParameters=node_reg_mem_percent=90");
    assert_contains(probe_type("memory", ""), "ok");
    memory_node("RealMemory=8888 State=cloud");
    assert_contains(probe_type("memory", ""), "ok");
    memory_node("RealMemory=8889 State=CLOUD");
    assert_contains(probe_type("memory", ""), "fail! memory missing");
    memory_node("RealMemory=8001 State=CLOUD\nSlurmctldParameters=node_reg_mem_percent=100");
    assert_contains(probe_type("memory", ""), "fail! memory missing");
    memory_node("");
    assert_string_equal(probe_type("memory", ""), "none");
}

#define EDAC "sys/devices/system/edac/mc/mc1/"

static void test_memory_errors(void **state)
{
    memory_node("");
    put("0\n", EDAC "ue_count");
    put("1000\n", EDAC "ce_count");
    assert_finds("memory", "", "ok");
    assert_finds("memory", "WarnCorrected=9", "warn memory errors (1000 corrected)");
    assert_finds("memory", "MaxCorrected=999", "fail memory errors");
    put("2\n", EDAC "ue_count");
    put("2\n", EDAC "dimm3/dimm_ue_count");
    put("CPU1_DIMM_B2\n", EDAC "dimm3/dimm_label");
    assert_finds("memory", "", "fail! memory errors (2 uncorrectable, most on CPU1_DIMM_B2)");
    assert_finds("memory", "OnEcc=warn", "warn memory errors");
    assert_finds("memory", "OnEcc=off", "ok");
    node.forget = true;
    assert_finds("memory", "", "ok");
    assert_finds("memory", "", "ok");
    put("3\n", EDAC "ue_count");
    assert_finds("memory", "", "fail! memory errors (1 uncorrectable");
}

static void add_interface(const char *name, const char *carrier, const char *speed)
{
    put(carrier, "sys/class/net/%s/carrier", name);
    put(speed, "sys/class/net/%s/speed", name);
    put("0x1003\n", "sys/class/net/%s/flags", name);
    put("1500\n", "sys/class/net/%s/mtu", name);
}

static void test_link(void **state)
{
    new_node("");
    add_interface("eth0", "0\n", "-1\n");
    add_interface("eth1", "1\n", "10000\n");
    add_interface("virtio", "1\n", "-1\n");
    assert_finds("link", "Interface=eth1 Speed=10G Mtu=1500", "ok eth1 up");
    assert_finds("link", "Interface=eth1 Speed=25G", "fail eth1 slow (10000 Mb/s, expected 25000)");
    assert_finds("link", "Interface=eth1 Speed=25000", "fail eth1 slow");
    assert_finds("link", "Interface=eth1 Mtu=9000", "fail eth1 wrong MTU (1500, expected 9000)");
    assert_finds("link", "Interface=eth0", "fail eth0 down (no carrier)");
    assert_finds("link", "Interface=eth0 Carrier=no", "ok eth0 exists");
    assert_finds("link", "Interface=eth*", "ok eth1 up");
    assert_finds("link", "Interface=eth2 Carrier=no", "fail eth2 missing");
    assert_finds("link", "Interface=virtio Speed=1G", "warn virtio speed unknown");
}

#define PORT "sys/class/infiniband/%s/ports/1/"

static void set_port(const char *device, const char *state, const char *physical, const char *rate)
{
    put(state, PORT "state", device);
    put(physical, PORT "phys_state", device);
    put(rate, PORT "rate", device);
    put("InfiniBand\n", PORT "link_layer", device);
}

static void port_up(const char *device)
{
    set_port(device, "4: ACTIVE\n", "5: LinkUp\n", "200 Gb/sec (4X HDR)\n");
}

static void port_down(const char *device)
{
    set_port(device, "1: DOWN\n", "2: Polling\n", "10 Gb/sec (4X SDR)\n");
}

static void test_infiniband_ports(void **state)
{
    new_node("");
    assert_finds("infiniband", "", "ok no IB in use");
    assert_finds("infiniband", "Port=mlx5_0", "fail mlx5_0 missing");
    assert_finds("infiniband", "Ports=1", "fail IB ports down (0 of 1 are good)");
    assert_finds("infiniband", "Rate=200", "fail IB ports down");
    port_up("mlx5_0");
    port_down("mlx5_1");
    port_up("mlx5_9");
    put("", "sys/class/infiniband/mlx5_9/device/physfn");
    assert_finds("infiniband", "Rate=200", "ok IB active (1 of 2 ports active)");
    assert_finds("infiniband", "Rate=400", "fail mlx5_0:1 slow (200 Gb/s, expected 400)");
    assert_finds("infiniband", "Ports=2", "fail IB ports down (1 of 2");
    assert_finds("infiniband", "Port=mlx5_1:1",
                 "fail mlx5_1:1 down (state DOWN, physical state Polling)");
    port_down("mlx5_9");
    assert_finds("infiniband", "", "ok");
    set_port("mlx5_1", "2: INIT\n", "5: LinkUp\n", "200 Gb/sec\n");
    assert_finds("infiniband", "", "warn mlx5_1:1 not active");
    port_up("mlx5_1");
    assert_finds("infiniband", "Ports=2 Rate=200", "ok");
    port_down("mlx5_1");
    assert_finds("infiniband", "", "fail mlx5_1:1 down");
    assert_finds("infiniband", "Ports=1", "ok");
    node.forget = true;
    assert_finds("infiniband", "", "ok");

    AUTO_FREE char *device = xformat("%s/sys/class/infiniband/mlx5_0", node.root);
    AUTO_FREE char *elsewhere = xformat("%s/gone", node.root);
    assert_int_equal(rename(device, elsewhere), 0);
    assert_finds("infiniband", "", "fail mlx5_0:1 missing");
    put("second-boot\n", "proc/sys/kernel/random/boot_id");
    assert_finds("infiniband", "", "ok");
}

static void test_ethernet_ports_count_only_when_asked(void **state)
{
    new_node("");
    port_up("roce0");
    put("Ethernet\n", PORT "link_layer", "roce0");
    assert_finds("infiniband", "", "ok no IB in use");
    assert_finds("infiniband", "Ports=1", "ok IB active");
    put("1: DOWN\n", PORT "state", "roce0");
    assert_finds("infiniband", "", "ok");
    assert_finds("infiniband", "Port=roce0", "fail");
}

static void test_infiniband_counters(void **state)
{
    new_node("");
    port_up("ib");
    put("50\n", PORT "counters/link_downed", "ib");
    put("9000\n", PORT "counters/symbol_error", "ib");
    assert_finds("infiniband", "", "ok");
    put("53\n", PORT "counters/link_downed", "ib");
    put("9121\n", PORT "counters/symbol_error", "ib");
    assert_finds("infiniband", "", "warn ib:1 link errors (121 within an hour)");
    assert_finds("infiniband", "OnErrors=drain", "fail! ib:1 link errors");
    put("54\n", PORT "counters/link_downed", "ib");
    assert_finds("infiniband", "", "fail! ib:1 flapping (down 4 times within an hour)");
    assert_finds("infiniband", "OnFlaps=warn", "warn");
    put("1900.00 0\n", "proc/uptime");
    assert_finds("infiniband", "", "fail! ib:1 flapping");
    put("3700.00 0\n", "proc/uptime");
    assert_finds("infiniband", "", "ok");
    put("0\n", PORT "counters/link_downed", "ib");
    assert_finds("infiniband", "", "ok");
    put("4\n", PORT "counters/link_downed", "ib");
    assert_finds("infiniband", "", "fail! ib:1 flapping");
}

static void test_infiniband_counters_that_differ(void **state)
{
    new_node("");
    port_up("ib");
    put("0\n", PORT "hw_counters/link_downed", "ib");
    assert_finds("infiniband", "", "ok");
    put("4\n", PORT "hw_counters/link_downed", "ib");
    assert_finds("infiniband", "", "fail! ib:1 flapping");
    new_node("");
    port_up("ib");
    put("255\n", PORT "counters/link_downed", "ib");
    assert_finds("infiniband", "", "warn ib:1 counter saturated (link_downed has stopped at 255");
    assert_finds("infiniband", "OnFlaps=off", "ok");
    put("15\n", PORT "counters/local_link_integrity_errors", "ib");
    assert_finds("infiniband", "OnFlaps=off", "warn ib:1 counter saturated (local_link");
}

static void test_gres(void **state)
{
    static const struct {
        const char *gres;
        int gpus;
    } rows[] = {
        {"gpu", 1},
        {"gpu:8", 8},
        {"GPU:a100:4(S:0,1),gpu:v100:2", 6},
        {"gpu:a100", 1},
        {"gpu:1g.10gb:7", 7},
        {"gpu:1g.10gb", 1},
        {"gpu:2,mps:200", 2},
        {"gpumem:80G,shard:8", 0},
        {"gpu:0", 0},
        {"gpu:no_consume:16", 1},
        {"gpu:a40:2,gpu:display:no_consume:2", 2},
    };
    for (size_t i = 0; i < LENGTH(rows); i++) {
        AUTO_FREE char *line = xformat("SlurmctldHost=ctl\nNodeName=n1 Gres=%s\n", rows[i].gres);
        struct setup setup = {0};
        struct err err;
        assert_int_equal(slurm_conf_read(&setup.slurm, scratch_file("gres.conf", line), &err), 0);
        slurm_conf_node_named(&setup.slurm, "n1", &setup.node);
        if (node_spec_gpus(&setup) != rows[i].gpus)
            fail_msg("%s: got %d", rows[i].gres, (int)node_spec_gpus(&setup));
        slurm_conf_free(&setup.slurm);
    }
}

#define NO_NVML "Library=/no/such/library"
#define AMD "sys/bus/pci/drivers/amdgpu/"

static void test_amd_gpus(void **state)
{
    new_node("Gres=gpu:2");
    put("0x1002\n", "sys/bus/pci/devices/0000:01:00.0/vendor");
    put("0x120000\n", "sys/bus/pci/devices/0000:01:00.0/class");
    assert_finds("gpu", NO_NVML, "fail gpu driver down (amdgpu has no device)");
    put("", AMD "bind");
    put("ue: 0\nce: 7\n", AMD "0000:01:00.0/ras/umc_err_count");
    assert_finds("gpu", NO_NVML, "fail gpus missing (1 found, slurm.conf says 2)");
    for (int i = 0; i < 3; i++)
        put(i ? "4711\n" : "0\n", "sys/class/kfd/kfd/topology/nodes/%d/gpu_id", i);
    assert_finds("gpu", NO_NVML, "ok gpus healthy (1 GPU)");
    put("ue: 3\nce: 0\n", AMD "0000:02:00.0/ras/umc_err_count");
    assert_finds("gpu", NO_NVML,
                 "fail! gpu1 ECC errors (0000:02:00.0: 3 uncorrectable in ras/umc_err_count)");
}

static void test_gpus_without_a_library(void **state)
{
    new_node("");
    assert_string_equal(probe_type("gpu", ""), "none");
    assert_finds("gpu", NO_NVML, "fail gpus missing (no NVIDIA or AMD GPU found, expected 1)");
    put("0x10de\n", "sys/bus/pci/devices/0000:01:00.0/vendor");
    put("0x030200\n", "sys/bus/pci/devices/0000:01:00.0/class");
    assert_finds("gpu", NO_NVML, "unknown gpus not checked (/no/such/library");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_cpu),
        cmocka_unit_test(test_cpu_against_slurm_conf),
        cmocka_unit_test(test_memory),
        cmocka_unit_test(test_memory_errors),
        cmocka_unit_test(test_link),
        cmocka_unit_test(test_infiniband_ports),
        cmocka_unit_test(test_ethernet_ports_count_only_when_asked),
        cmocka_unit_test(test_infiniband_counters),
        cmocka_unit_test(test_infiniband_counters_that_differ),
        cmocka_unit_test(test_gres),
        cmocka_unit_test(test_amd_gpus),
        cmocka_unit_test(test_gpus_without_a_library),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
