#include "common/slurm/conf.h"

#include <ctype.h>
#include <limits.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "common/file.h"
#include "common/munged.h"
#include "common/text.h"

enum { DEFAULT_SLURMD_PORT = 6818 };

const char *slurm_conf_locate(void)
{
    static const char *const places[] = {
        "/etc/slurm/slurm.conf",      "/etc/slurm-llnl/slurm.conf",
        "/usr/local/etc/slurm.conf",  "/opt/slurm/etc/slurm.conf",
        "/run/slurm/conf/slurm.conf", "/var/spool/slurmd/conf-cache/slurm.conf",
    };
    const char *named = getenv("SLURM_CONF");
    if (named && *named)
        return named;
    for (size_t i = 0; i < LENGTH(places); i++)
        if (access(places[i], F_OK) == 0)
            return places[i];
    return NULL;
}

static bool is_default(const struct kv_line *line)
{
    return strcasecmp(line->value, "DEFAULT") == 0;
}

static int add_record(struct slurm_conf *conf, const struct kv_line *line, struct err *err)
{
    if (is_default(line)) {
        vec_push(&conf->node_defaults, line);
        return 0;
    }
    ssize_t count = hostlist_count(line->value, err);
    if (count < 0)
        return -1;
    vec_push(&conf->records, (struct slurm_record){line, conf->node_count, (size_t)count,
                                                   conf->node_defaults.count});
    if ((conf->node_count += (size_t)count) > HOSTLIST_MAX_HOSTS)
        return err_set(err, "more than %d nodes", HOSTLIST_MAX_HOSTS);
    return 0;
}

size_t slurm_conf_controller_count(const struct slurm_conf *conf)
{
    size_t hosts = conf->controllers.count;
    return hosts ? conf->controllers.items[hosts - 1].rank + 1 : 0;
}

/* "name", "name(address)" or "a,b,c(address)". */
static void add_controllers(struct slurm_conf *conf, const char *hosts, const char *address)
{
    AUTO_FREE char *names = xstrdup(hosts);
    char *written_address = strchr(names, '(');
    if (written_address) {
        *written_address++ = '\0';
        *strchrnul(written_address, ')') = '\0';
        address = written_address;
    }
    AUTO_STRINGS struct strings each = {0};
    strings_split(&each, names, ",");
    size_t rank = slurm_conf_controller_count(conf);
    vec_each (name, &each)
        vec_push(&conf->controllers,
                 (struct slurm_controller){xstrdup(*name), xstrdup(address ?: *name), rank});
}

static void add_old_style_controllers(struct slurm_conf *conf)
{
    add_controllers(conf, slurm_conf_get(conf, "ControlMachine", ""),
                    slurm_conf_get(conf, "ControlAddr", NULL));
    add_controllers(conf, slurm_conf_get(conf, "BackupController", ""),
                    slurm_conf_get(conf, "BackupAddr", NULL));
}

int slurm_conf_read(struct slurm_conf *conf, const char *path, struct err *err)
{
    *conf = (struct slurm_conf){0};
    if (kv_read(&conf->file, path, err) < 0)
        return -1;
    conf->path = conf->file.sources.items[0].path;
    vec_each (line, &conf->file.lines) {
        if (kv_is(line, "NodeName")) {
            if (add_record(conf, line, err) < 0)
                return err_wrap(err, "%s:%u", line->file, line->number);
        } else if (kv_is(line, "PartitionName")) {
            vec_push(&conf->partitions, line);
        } else if (kv_is(line, "NodeSet")) {
            vec_push(&conf->node_sets, line);
        } else if (kv_is(line, "SlurmctldHost")) {
            add_controllers(conf, line->value, NULL);
        } else if (line->key) {
            vec_push(&conf->settings, line);
        }
    }
    if (!conf->controllers.count)
        add_old_style_controllers(conf);
    /* Slurm refuses such a file too; most likely it is being written at this moment. */
    if (!conf->controllers.count)
        return err_set(err, "%s has no SlurmctldHost", path);
    return 0;
}

void slurm_conf_free(struct slurm_conf *conf)
{
    vec_each (controller, &conf->controllers) {
        free(controller->name);
        free(controller->address);
    }
    free(conf->controllers.items);
    free(conf->settings.items);
    free(conf->node_defaults.items);
    free(conf->node_sets.items);
    free(conf->partitions.items);
    free(conf->records.items);
    kv_free(&conf->file);
    *conf = (struct slurm_conf){0};
}

const char *slurm_conf_get(const struct slurm_conf *conf, const char *key, const char *fallback)
{
    for (size_t i = conf->settings.count; i-- > 0;)
        if (kv_is(conf->settings.items[i], key))
            return *conf->settings.items[i]->value ? conf->settings.items[i]->value : fallback;
    return fallback;
}

long slurm_conf_number(const struct slurm_conf *conf, const char *key, long fallback)
{
    const char *text = slurm_conf_get(conf, key, "");
    return isdigit((unsigned char)*text) ? strtol(text, NULL, 10) : fallback;
}

/* As loosely as Slurm reads it. */
bool slurm_conf_hides(const struct slurm_conf *conf, const char *what)
{
    const char *hidden = slurm_conf_get(conf, "PrivateData", "");
    return strcasestr(hidden, what) || strcasestr(hidden, "all");
}

static char *replace_first(const char *text, const char *mark, const char *replacement)
{
    const char *at = strstr(text, mark);
    return at ? xformat("%.*s%s%s", (int)(at - text), text, replacement, at + strlen(mark))
              : xstrdup(text);
}

char *slurm_conf_node_path(const struct slurm_conf *conf, const struct slurm_node *node,
                           const char *key, const char *fallback)
{
    AUTO_FREE char *host = xstrndup(node->hostname, strcspn(node->hostname, "."));
    AUTO_FREE char *with_host = replace_first(slurm_conf_get(conf, key, fallback), "%h", host);
    return replace_first(with_host, "%n", node->name);
}

char *slurm_conf_sibling(const struct slurm_conf *conf, const char *name)
{
    return file_beside(conf->path ?: "", name);
}

char *slurm_conf_munge_socket(const struct slurm_conf *conf)
{
    const char *info = slurm_conf_get(conf, "AuthInfo", ""), *option = strstr(info, "socket=");
    if (option)
        return xstrndup(option + strlen("socket="), strcspn(option, ",") - strlen("socket="));
    return *info == '/' && !strchr(info, '=') ? xstrdup(info) : munged_default_socket();
}

int slurm_conf_munge_ttl(const struct slurm_conf *conf)
{
    const char *option = strstr(slurm_conf_get(conf, "AuthInfo", ""), "ttl=");
    long seconds = option ? strtol(option + strlen("ttl="), NULL, 10) : 0;
    return (int)MIN(MAX(seconds, 0), INT_MAX);
}

bool slurm_conf_uses_slurmdbd(const struct slurm_conf *conf)
{
    return strcasestr(slurm_conf_get(conf, "AccountingStorageType", ""), "slurmdbd");
}

bool slurm_conf_has_jobcomp_script(const struct slurm_conf *conf)
{
    return strcasestr(slurm_conf_get(conf, "JobCompType", ""), "script");
}

bool slurm_conf_uses_munge(const struct slurm_conf *conf)
{
    return strcasestr(slurm_conf_get(conf, "AuthType", "auth/munge"), "munge") != NULL;
}

uid_t slurm_conf_uid(const struct slurm_conf *conf, const char *key)
{
    const char *name = slurm_conf_get(conf, key, "0");
    if (!name[strspn(name, "0123456789")])
        return (uid_t)strtoul(name, NULL, 10);
    const struct passwd *user = getpwnam(name);
    return user ? user->pw_uid : (uid_t)-1;
}

static uint64_t digest_pair(const char *key, const char *value)
{
    char folded[64];
    text_copy(folded, sizeof folded, key);
    for (char *s = folded; *s; s++)
        *s = (char)tolower((unsigned char)*s);
    return text_hash(text_hash(0, folded), value);
}

uint64_t slurm_conf_digest(const struct slurm_conf *conf)
{
    uint64_t digest = 0;
    struct err ignored;
    vec_each (line, &conf->file.lines) {
        if (!line->key)
            continue;
        AUTO_FREE char *rest = xstrdup(line->rest);
        uint64_t first = digest_pair(line->key, line->value);
        digest += first;
        for (char *cursor = rest, *key = NULL, *value = NULL;
             kv_next(&cursor, &key, &value, &ignored) > 0;)
            digest += text_hash(first + digest_pair(key, value), value);
    }
    return digest;
}

char *slurm_record_get(const struct slurm_conf *conf, const struct slurm_record *record,
                       const char *key)
{
    if (!record)
        return NULL;
    char *value = kv_get(record->line, key);
    for (size_t i = record->defaults; !value && i-- > 0;)
        value = kv_get(conf->node_defaults.items[i], key);
    return value;
}

/* A list on a NodeName line has one value for all its nodes, or one for each. */
static void paired_value(const char *list, size_t offset, const char *fallback,
                         char value[HOST_NAME_SIZE])
{
    if (!list || (!hostlist_at(list, offset, value) && !hostlist_at(list, 0, value)))
        text_copy(value, HOST_NAME_SIZE, fallback);
}

static void describe(const struct slurm_conf *conf, const struct slurm_record *record,
                     size_t offset, struct slurm_node *node)
{
    AUTO_FREE char *hostnames = slurm_record_get(conf, record, "NodeHostname");
    AUTO_FREE char *addresses = slurm_record_get(conf, record, "NodeAddr");
    AUTO_FREE char *ports = slurm_record_get(conf, record, "Port");
    AUTO_FREE char *port_list = ports ? xformat(*ports == '[' ? "%s" : "[%s]", ports) : NULL;
    char port[HOST_NAME_SIZE];
    node->record = record;
    paired_value(hostnames, offset, node->name, node->hostname);
    paired_value(addresses, offset, node->hostname, node->address);
    paired_value(port_list, offset, "", port);
    node->port = (uint16_t)(*port ? strtol(port, NULL, 10)
                                  : slurm_conf_number(conf, "SlurmdPort", DEFAULT_SLURMD_PORT));
}

void slurm_conf_node_at(const struct slurm_conf *conf, size_t position, struct slurm_node *node)
{
    const struct slurm_record *low = conf->records.items, *high = low + conf->records.count - 1;
    while (low < high) {
        const struct slurm_record *middle = low + (high - low) / 2;
        if (position < middle->first + middle->count)
            high = middle;
        else
            low = middle + 1;
    }
    hostlist_at(low->line->value, position - low->first, node->name);
    describe(conf, low, position - low->first, node);
}

void slurm_conf_node_named(const struct slurm_conf *conf, const char *name, struct slurm_node *node)
{
    text_copy(node->name, sizeof node->name, name);
    vec_each (record, &conf->records) {
        ssize_t offset = hostlist_find(record->line->value, name);
        if (offset >= 0) {
            describe(conf, record, (size_t)offset, node);
            return;
        }
    }
    describe(conf, NULL, 0, node);
}

static bool find_by_hostname(const struct slurm_conf *conf, const char *hostname,
                             struct slurm_node *node)
{
    slurm_conf_node_named(conf, hostname, node);
    if (node->record && text_is(node->hostname, hostname))
        return true;
    vec_each (record, &conf->records) {
        AUTO_FREE char *hostnames = kv_get(record->line, "NodeHostname");
        ssize_t offset = hostnames ? hostlist_find(hostnames, hostname) : -1;
        if (offset >= 0 && (size_t)offset < record->count) {
            slurm_conf_node_at(conf, record->first + (size_t)offset, node);
            return true;
        }
    }
    return false;
}

void slurm_conf_node_of_host(const struct slurm_conf *conf, const char *hostname,
                             struct slurm_node *node)
{
    AUTO_FREE char *short_name = xstrndup(hostname, strcspn(hostname, "."));
    if (!find_by_hostname(conf, short_name, node) && !find_by_hostname(conf, hostname, node) &&
        !find_by_hostname(conf, "localhost", node))
        slurm_conf_node_named(conf, hostname, node);
}

bool slurm_node_has_feature(const struct slurm_conf *conf, const struct slurm_node *node,
                            const char *feature)
{
    AUTO_FREE char *plural = slurm_record_get(conf, node->record, "Features");
    AUTO_FREE char *singular = slurm_record_get(conf, node->record, "Feature");
    return text_list_has(plural, feature) || text_list_has(singular, feature);
}

bool slurm_list_has_feature(const struct slurm_conf *conf, const char *list,
                            const struct slurm_record *record)
{
    if (!strstr(list, "feature{"))
        return false;
    AUTO_FREE char *plural = slurm_record_get(conf, record, "Features");
    AUTO_FREE char *singular = slurm_record_get(conf, record, "Feature");
    AUTO_STRINGS struct strings features = {0};
    strings_split(&features, plural ?: singular ?: "", ",");
    vec_each (feature, &features) {
        AUTO_FREE char *function = xformat("feature{%s}", *feature);
        if (hostlist_find(list, function) >= 0)
            return true;
    }
    return false;
}

static bool lists_node(const struct slurm_conf *conf, const char *nodes,
                       const struct slurm_node *node)
{
    return nodes && (text_list_has(nodes, "ALL") || hostlist_find(nodes, node->name) >= 0 ||
                     slurm_list_has_feature(conf, nodes, node->record));
}

static bool lists_node_or_its_set(const struct slurm_conf *conf, const char *nodes,
                                  const struct slurm_node *node)
{
    vec_each (set, &conf->node_sets) {
        if (!text_list_has(nodes, (*set)->value))
            continue;
        AUTO_FREE char *members = kv_get(*set, "Nodes");
        AUTO_FREE char *feature = kv_get(*set, "Feature");
        if (lists_node(conf, members, node) ||
            (feature && slurm_node_has_feature(conf, node, feature)))
            return true;
    }
    return lists_node(conf, nodes, node);
}

bool slurm_node_in_partition(const struct slurm_conf *conf, const struct slurm_node *node,
                             const char *partition)
{
    AUTO_FREE char *default_nodes = NULL;
    vec_each (line, &conf->partitions) {
        AUTO_FREE char *nodes = kv_get(*line, "Nodes");
        if (is_default(*line) && nodes)
            xreplace(&default_nodes, nodes);
        else if (strcasecmp((*line)->value, partition) == 0)
            return lists_node_or_its_set(conf, nodes ? nodes : default_nodes, node);
    }
    return false;
}
