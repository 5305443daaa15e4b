/* slurm.conf, read as Slurm 22.05 to 26.05 read it. Unknown keys are skipped. A zeroed
 * slurm_conf is valid, and answers with Slurm's defaults. */
#pragma once

#include "common/hostlist.h"
#include "common/keyvalue.h"

/* One NodeName line. */
struct slurm_record {
    const struct kv_line *line;
    size_t first, count; /* its nodes' positions among all nodes */
    size_t defaults;     /* how many NodeName=DEFAULT lines precede it */
};

/* In "SlurmctldHost=a,b(address)" one controller runs on either host: both have the same rank. */
struct slurm_controller {
    char *name, *address;
    size_t rank; /* 0 for the primary */
};

struct slurm_conf {
    const char *path; /* NULL if no file was read */
    struct kv_file file;
    VEC(const struct kv_line *) settings, node_defaults, node_sets, partitions;
    VEC(struct slurm_record) records;
    VEC(struct slurm_controller) controllers; /* the primary first */
    size_t node_count;
};

struct slurm_node {
    const struct slurm_record *record; /* NULL for a node that the file does not list */
    char name[HOST_NAME_SIZE], hostname[HOST_NAME_SIZE], address[HOST_NAME_SIZE];
    int port;
};

/* $SLURM_CONF, else the first of the usual places that exists, else NULL. */
const char *slurm_conf_locate(void);
/* Call slurm_conf_free() whether or not it succeeds. */
int slurm_conf_read(struct slurm_conf *conf, const char *path, struct err *err);
void slurm_conf_free(struct slurm_conf *conf);

const char *slurm_conf_get(const struct slurm_conf *conf, const char *key, const char *fallback);
long slurm_conf_number(const struct slurm_conf *conf, const char *key, long fallback);
/* Whether PrivateData hides "job", "node", "partition" or "event" from ordinary users. */
bool slurm_conf_hides(const struct slurm_conf *conf, const char *what);
/* The primary and its backups, however many hosts each may run on. */
size_t slurm_conf_controller_count(const struct slurm_conf *conf);
/* A path setting with %h and %n replaced. The caller frees it. */
char *slurm_conf_node_path(const struct slurm_conf *conf, const struct slurm_node *node,
                           const char *key, const char *fallback);
/* A file beside slurm.conf, such as topology.conf. The caller frees it. */
char *slurm_conf_sibling(const struct slurm_conf *conf, const char *name);
/* AuthInfo's socket, or munge's default. The caller frees it. */
char *slurm_conf_munge_socket(const struct slurm_conf *conf);
/* AuthInfo's ttl in seconds, or 0 for munge's default. It is also how far clocks may differ. */
int slurm_conf_munge_ttl(const struct slurm_conf *conf);
bool slurm_conf_uses_munge(const struct slurm_conf *conf);
bool slurm_conf_uses_slurmdbd(const struct slurm_conf *conf);
/* Whether JobCompLoc is a script. It may be shealth-jobcomp, or call that. */
bool slurm_conf_has_jobcomp_script(const struct slurm_conf *conf);
/* The uid of SlurmUser or SlurmdUser; (uid_t)-1 if this host has no such user. May block. */
uid_t slurm_conf_uid(const struct slurm_conf *conf, const char *key);
/* Equal for files that differ only in comments, spacing and the letter case of keys. */
uint64_t slurm_conf_digest(const struct slurm_conf *conf);

/* position must be under node_count. */
void slurm_conf_node_at(const struct slurm_conf *conf, size_t position, struct slurm_node *node);
/* Describes the node, from the defaults if it is not listed. */
void slurm_conf_node_named(const struct slurm_conf *conf, const char *name,
                           struct slurm_node *node);
/* The node that slurmd would be on this host; a dynamic node if no line matches. */
void slurm_conf_node_of_host(const struct slurm_conf *conf, const char *hostname,
                             struct slurm_node *node);

/* A key of a NodeName line or its defaults, or NULL. record may be NULL. The caller frees it. */
char *slurm_record_get(const struct slurm_conf *conf, const struct slurm_record *record,
                       const char *key);
bool slurm_node_has_feature(const struct slurm_conf *conf, const struct slurm_node *node,
                            const char *feature);
/* Whether a host list has feature{NAME} for a feature of this line. record may be NULL. */
bool slurm_list_has_feature(const struct slurm_conf *conf, const char *list,
                            const struct slurm_record *record);
bool slurm_node_in_partition(const struct slurm_conf *conf, const struct slurm_node *node,
                             const char *partition);
