#!/usr/bin/env bats
# Slurm itself is the judge of how a host list is read.

load lib/lab

# bats test_tags=core
@test "host lists: 300 random ones expand and fold as scontrol reads them" {
    cluster_start --slurm-only --nodes 1
    "$SHEALTH_BUILD/tests/lab/random_hostlists" "${SEED:-1}" 300 >"$LAB/lists"
    put ctl /tmp/compare 755 <<'END'
#!/bin/bash
while IFS=';' read -r list names folded; do
    expanded=$(scontrol show hostnames "$list")
    [[ ${expanded//$'\n'/ } == "$names" ]] || echo "expanded wrongly: $list"
    [[ $(scontrol show hostnames "$folded" | sort) == "$(sort -u <<<"$expanded")" ]] ||
        echo "folded wrongly: $list"
    ((++compared))
done
echo "$compared compared"
END
    prints '300 compared' on ctl /tmp/compare <"$LAB/lists"
}
