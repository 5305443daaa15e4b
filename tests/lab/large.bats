#!/usr/bin/env bats
# A cluster of 16,000 nodes. It needs the whole machine, so scripts/test runs nothing beside it.
# bats file_tags=slow

load lib/lab

@test "the map of 16,000 nodes shows where the trouble is, and leads to a node" {
    swarm_start 16000 --conf WebListen=9480
    browser_start
    [[ -z ${SCREENSHOTS:-} ]] || every_view_works large-healthy s00001 's[00001-16000]'
    browse "$LAB_WEB/"
    page_shows 'All 16,001 nodes are healthy' h1
    map_fits_the_screen

    scontrol update NodeName=s09602 State=DRAIN Reason=cable
    shealth recheck s09602
    wait_until 90 page_shows rack301 .group
    click .cells 15 5
    wait_until 20 page_shows s09602 h1

    signal ctl swarm USR1
    browse "$LAB_WEB/#/?by=partition"
    wait_until 60 page_shows '1,001 nodes are out of service' h1
    map_fits_the_screen
    [[ -z ${SCREENSHOTS:-} ]] || screenshot "$SCREENSHOTS/large-partition.png"
    browse "$LAB_WEB/"
    map_fits_the_screen
    click .item\ .name
    wait_until 20 page_shows '1,000 nodes' h1
    prints '#/nodes?like=s?????' in_page location.hash
    [[ -z ${SCREENSHOTS:-} ]] || every_view_works large-trouble s00001 's[00001-16000]'
}
