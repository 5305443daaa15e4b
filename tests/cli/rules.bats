#!/usr/bin/env bats

@test "rules: the alert rules fire for a dead aggregator and a held drain, and not before" {
    promtool test rules "$BATS_TEST_DIRNAME/rules.test.yml"
}
