# A real Chromium on the controller, driven through chromedriver's HTTP interface.

export LAB_WEB=http://localhost:9480

# _webdriver PATH [JSON]: prints the answer's value.
_webdriver() {
    local answer
    answer=$(on ctl curl -sS --fail-with-body ${2:+--data-binary "$2"} "http://127.0.0.1:9515/session$1") ||
        fail "chromedriver: ${answer:0:400}" || return
    jq -r .value <<<"$answer"
}

# Its own sandbox cannot be made inside the lab's. Its profile is too large for a host's /tmp.
browser_start() {
    local options
    options=$(jq -n '{capabilities: {alwaysMatch: {"goog:loggingPrefs": {browser: "ALL"},
        "goog:chromeOptions": {args: ["headless", "no-sandbox", "disable-gpu", "disable-quic",
            "no-first-run", "disable-background-networking", "disable-component-update",
            "disable-sync", "disable-dev-shm-usage", "hide-scrollbars"]}}}}')
    mkdir -m 1777 "$LAB/browser" &&
        spawn ctl chromedriver env HOME="$LAB/browser" TMPDIR="$LAB/browser" chromedriver --port=9515 &&
        wait_until 30 _holds_port ctl chromedriver &&
        LAB_SESSION=/$(_webdriver '' "$options" | jq -ern input.sessionId) && browser_screen 1440 900
}

_devtools() {
    _webdriver "$LAB_SESSION/goog/cdp/execute" "{\"cmd\": \"$1\", \"params\": $2}" >/dev/null
}

# browser_screen WIDTH HEIGHT [light|dark [SCALE]]
browser_screen() {
    _devtools Emulation.setDeviceMetricsOverride \
        "{\"width\": $1, \"height\": $2, \"deviceScaleFactor\": ${4:-1}, \"mobile\": false}" &&
        _devtools Emulation.setEmulatedMedia \
            "{\"features\": [{\"name\": \"prefers-color-scheme\", \"value\": \"${3:-light}\"}]}"
}

# browse ADDRESS: loads the page afresh, and waits for its data.
browse() {
    _webdriver "$LAB_SESSION/url" '{"url": "about:blank"}' >/dev/null &&
        _webdriver "$LAB_SESSION/url" "$(jq -n --arg url "$1" '{$url}')" >/dev/null &&
        wait_until 30 prints false in_page 'document.querySelector("main").ariaBusy'
}

# in_page EXPRESSION: prints its value, or what it promises.
in_page() {
    _webdriver "$LAB_SESSION/execute/sync" "$(jq -n --arg js "$1" '{script: "return \($js)", args: []}')"
}

# page_shows GLOB [SELECTOR]
page_shows() {
    prints "*$1*" in_page "document.querySelector('${2:-body}').innerText"
}

# press KEYS: real key presses. \n is Enter and \t is Tab.
press() {
    _webdriver "$LAB_SESSION/actions" "$(jq -n --arg keys "$1" '{actions: [{type: "key", id: "keys", actions: [
        $keys | gsub("\\\\n"; "\ue007") | gsub("\\\\t"; "\ue004") | split("")[] | {type: ("keyDown", "keyUp"), value: .}]}]}')" >/dev/null
}

# click SELECTOR [X Y]: a real click, so many pixels from the element's top left corner.
click() {
    local place
    place=$(in_page "document.querySelector('$1').getBoundingClientRect().toJSON()") &&
        _webdriver "$LAB_SESSION/actions" "$(jq --argjson x "${2:-5}" --argjson y "${3:-5}" '{actions: [{type: "pointer", id: "mouse",
            actions: [{type: "pointerMove", x: (.x + $x | round), y: (.y + $y | round)},
                      {type: ("pointerDown", "pointerUp"), button: 0}]}]}' <<<"$place")" >/dev/null
}

clipboard() {
    _devtools Browser.grantPermissions '{"permissions": ["clipboardReadWrite"]}' && in_page 'navigator.clipboard.readText()'
}

# The errors since it was last asked: exceptions, failed loads, and breaches of the page's policy.
browser_errors() {
    local log
    log=$(_webdriver "$LAB_SESSION/se/log" '{"type": "browser"}') &&
        jq -r '.[] | select(.level == "SEVERE").message' <<<"$log"
}

screenshot() {
    _webdriver "$LAB_SESSION/screenshot" | base64 -d >"$1"
}

# every_view_works NAME NODE NODES: each is drawn without an error, and fits a phone. Needs errexit.
every_view_works() {
    local view errors
    for view in '' "node?name=$2" "nodes?nodes=$3" history odd report "report?nodes=$2"; do
        browser_screen 1440 900
        browse "$LAB_WEB/prefix/#/$view"
        prints '!(This cannot be shown)' in_page 'document.querySelector("h1").innerText'
        [[ -z ${SCREENSHOTS:-} ]] || screenshot "$SCREENSHOTS/$1-${view//[^a-z]/}.png"
        browser_screen 375 900 dark
        wait_until 20 prints 375 in_page document.documentElement.scrollWidth
        [[ -z ${SCREENSHOTS:-} ]] || screenshot "$SCREENSHOTS/$1-${view//[^a-z]/}-phone.png"
    done
    browser_screen 1440 900
    errors=$(browser_errors)
    [[ -z $errors ]] || fail "$errors"
}

map_fits_the_screen() {
    prints true in_page '[...document.querySelectorAll(".map")].at(-1).getBoundingClientRect().bottom <= innerHeight'
}
