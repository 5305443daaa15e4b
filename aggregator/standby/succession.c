#include "aggregator/standby/succession.h"

#include <inttypes.h>
#include <sys/param.h>

const struct record *sighting_record(const struct sighting *sighting)
{
    return sighting->in_state_dir.round > sighting->in_slurm_state.round
               ? &sighting->in_state_dir
               : &sighting->in_slurm_state;
}

static bool is_complete(const struct survey *survey)
{
    return !*survey->slurm_state_error.text && !*survey->state_dir_error.text;
}

static void enter_member(struct member *member, const struct sighting *sighting,
                         const struct survey *survey)
{
    const struct record *record = sighting_record(sighting);
    /* A record may be missing for the moment in which it is replaced. */
    if (!record->round && (!is_complete(survey) || survey->began_at - member->found_at < GONE))
        return;
    if (record->round != member->record.round) {
        member->seen_running = member->record.round && record->round;
        member->changed_at = survey->ended_at;
    }
    member->found_at = survey->ended_at;
    member->record = *record;
    /* It writes StateDir first, and we read it last. A mere copy of StateDir lags behind. */
    member->shares_state_dir =
        !sighting->in_slurm_state.round ||
        sighting->in_state_dir.round >= MAX(sighting->in_slurm_state.round_in_state_dir, 1);
}

static void enter_heartbeat(struct succession *succession, const struct survey *survey)
{
    if (!survey->heartbeat.time || (survey->heartbeat.time == succession->heartbeat_time &&
                                    survey->heartbeat.rank == succession->heartbeat_rank))
        return;
    bool first = !succession->heartbeat_time;
    if (survey->heartbeat.rank == succession->self->rank)
        succession->own_heartbeat_at =
            survey->ended_at - (first ? imaxabs(survey->heartbeat.age) : 0);
    else if (!first)
        succession->other_heartbeat_at = survey->ended_at;
    succession->heartbeat_time = survey->heartbeat.time;
    succession->heartbeat_rank = survey->heartbeat.rank;
}

/* While two slurmctlds take turns at the file, neither counts. */
static bool is_in_control(const struct succession *succession, int64_t now)
{
    int64_t period = succession->heartbeat_period;
    return succession->heartbeat_time && succession->heartbeat_rank == succession->self->rank &&
           now - succession->own_heartbeat_at <= 2 * period + SECOND &&
           now - succession->other_heartbeat_at > period + SECOND;
}

const struct member *succession_holder(const struct succession *succession)
{
    const struct member *holder = NULL;
    vec_each (member, &succession->members)
        if (member->record.round &&
            member->record.journal > (holder ? holder->record.journal : NO_JOURNAL))
            holder = member;
    return holder;
}

bool succession_is_gone(const struct succession *succession, const struct member *member)
{
    return !member->record.round || succession->surveyed_at - member->changed_at >= GONE;
}

static int64_t standing_claim(const struct record *record)
{
    return record->withdrawn && record->withdrawn == record->claim ? record->journal
                                                                   : record->claim;
}

static bool is_outbid(const struct succession *succession)
{
    const struct member *self = succession->self;
    vec_each (other, &succession->members) {
        int64_t claim = standing_claim(&other->record);
        if (other != self && other->record.round && claim != NO_JOURNAL &&
            (claim > self->record.claim || (claim == self->record.claim && other < self)))
            return true;
    }
    return false;
}

/* Another that claims or holds the journal, and still runs. One whose claim is below the holder's
 * journal has been waited for already. */
static const struct member *rival_of(const struct succession *succession)
{
    const struct member *holder = succession_holder(succession);
    vec_each (other, &succession->members)
        if (other != succession->self && other->record.role != ROLE_STANDBY &&
            (!holder || other->record.claim >= holder->record.journal) &&
            !succession_is_gone(succession, other))
            return other;
    return NULL;
}

static int64_t highest_claim(const struct succession *succession)
{
    int64_t highest = NO_JOURNAL;
    vec_each (member, &succession->members)
        if (member->record.round)
            highest = MAX(highest, member->record.claim);
    return highest;
}

/* As after a restore from a backup, or when a controller has left slurm.conf. */
static bool is_unrecorded(const struct succession *succession, int64_t journal)
{
    return journal > 0 && journal > highest_claim(succession);
}

/* Each host has numbers of its own, so no two make the same directory. */
static int64_t next_claim(const struct succession *succession)
{
    int64_t claim = highest_claim(succession) + 1;
    while (claim % (int64_t)succession->members.count !=
           succession->self - succession->members.items)
        claim++;
    return claim;
}

/* Nobody takes over without a record in both places. So one that has never seen another's needs
 * only one of them, and a site without a standby loses nothing when the other fails. */
static int check_storage(const struct succession *succession, const struct survey *survey,
                         struct err *err)
{
    const char *slurm_state = survey->slurm_state_error.text;
    const char *state_dir = survey->state_dir_error.text;
    bool alone = !succession->has_company && survey->has_journal;
    if (is_complete(survey) || (alone && !(*slurm_state && *state_dir)))
        return 0;
    return err_set(err, "%s", *state_dir ? state_dir : slurm_state);
}

static int check_journal(const struct succession *succession, const struct survey *survey,
                         struct err *err)
{
    const struct member *holder = succession_holder(succession), *self = succession->self;
    if (*survey->lone.text)
        return err_set(err, "%s", survey->lone.text);
    /* The primary may run a release that writes no record, and be acting. */
    if (!holder && self->rank > 0)
        return err_set(err, "it has seen no aggregator on %s; start or restart that one",
                       succession->members.items[0].host);
    if (is_unrecorded(succession, survey->newest_journal))
        return self->rank == 0 ? 0
                               : err_set(err,
                                         "no aggregator has a record of journal.%" PRId64
                                         "; start the one on %s",
                                         survey->newest_journal, succession->members.items[0].host);
    if (holder && holder != self && !holder->shares_state_dir)
        return err_set(err, "StateDir %s is not the one that %s writes; it must be shared",
                       succession->state_dir, holder->host);
    /* Journal 0 is made by whoever first opens it. */
    if (holder && holder->record.journal == 0 && holder->record.has_opened && !survey->has_journal)
        return err_set(err,
                       "StateDir %s lacks shealth.db, which %s held last; mount or restore it, or "
                       "make that an empty file to start afresh",
                       succession->state_dir, holder->host);
    if (holder && holder->record.journal > 0 && !survey->has_journal)
        return err_set(
            err,
            "StateDir %s lacks journal.%" PRId64
            ", which %s held last; mount or restore it, or make that directory to start afresh",
            succession->state_dir, holder->record.journal, holder->host);
    return 0;
}

/* An obstacle does not keep us from our own journal, since no other would take it. */
static int check_fitness(const struct succession *succession, int64_t now, struct err *err)
{
    const struct member *holder = succession_holder(succession);
    bool is_anothers = holder && holder != succession->self;
    bool holder_works =
        is_anothers && !succession_is_gone(succession, holder) && !*holder->record.trouble.text;
    if (is_anothers && *succession->obstacle.text)
        return err_set(err, "%s", succession->obstacle.text);
    if (*succession->copy_error.text &&
        now - succession->copy_failed_at < (holder_works ? COPY_RETRY_BESIDE_HOLDER : COPY_RETRY))
        return err_set(err, "%s", succession->copy_error.text);
    return 0;
}

static void consider_claim(struct succession *succession, const struct survey *survey)
{
    struct member *self = succession->self;
    if (is_unrecorded(succession, survey->newest_journal)) {
        self->record.claim = self->record.journal = survey->newest_journal;
        self->record.claim = next_claim(succession);
    }
    const struct member *holder = succession_holder(succession), *rival = rival_of(succession);
    bool is_ours = !holder || holder == self;
    /* With "SlurmctldHost=a,b" the heartbeat does not tell a from b. */
    if (rival && (is_ours || rival->rank == self->rank))
        return;
    if (!is_ours && !is_in_control(succession, survey->ended_at))
        return;
    self->record.role = ROLE_CLAIMING;
    if (!holder)
        self->record.claim = 0;
    else if (!is_ours || is_outbid(succession) || self->record.claim != self->record.journal)
        self->record.claim = next_claim(succession);
}

void succession_hold(struct succession *succession)
{
    struct record *own = &succession->self->record;
    if (own->role == ROLE_CLAIMING) {
        own->role = ROLE_ACTIVE;
        own->journal = own->claim;
    }
}

void succession_withdraw(struct succession *succession, const struct err *cause, int64_t now)
{
    struct record *own = &succession->self->record;
    own->role = ROLE_STANDBY;
    own->withdrawn = own->claim;
    own->trouble = succession->copy_error = *cause;
    succession->copy_failed_at = now;
}

static enum step follow_claim(struct succession *succession)
{
    const struct member *holder = succession_holder(succession);
    if (rival_of(succession))
        return STEP_NONE;
    if (holder && holder->record.journal != succession->self->record.claim)
        return STEP_COPY;
    succession_hold(succession);
    return STEP_NONE;
}

static enum step renew(struct succession *succession, const struct survey *survey)
{
    if (is_outbid(succession) || *survey->lone.text)
        return STEP_LEAVE;
    if (check_storage(succession, survey, &succession->doubt) < 0)
        return STEP_NONE;
    *succession->doubt.text = '\0';
    succession->lease_until = survey->began_at + LEASE;
    return STEP_ACT;
}

enum step succession_step(struct succession *succession, const struct survey *survey)
{
    vec_each (member, &succession->members) {
        if (member == succession->self)
            continue;
        enter_member(member, &survey->members[member - succession->members.items], survey);
        succession->has_company |= member->record.round > 0;
    }
    if (is_complete(survey))
        succession->surveyed_at = survey->began_at;
    enter_heartbeat(succession, survey);

    struct record *own = &succession->self->record;
    *own->trouble.text = '\0';
    if (own->role == ROLE_ACTIVE)
        return renew(succession, survey);
    if (check_storage(succession, survey, &own->trouble) < 0 ||
        check_journal(succession, survey, &own->trouble) < 0 ||
        (own->role == ROLE_CLAIMING
             ? is_outbid(succession)
             : check_fitness(succession, survey->ended_at, &own->trouble) < 0)) {
        own->role = ROLE_STANDBY;
        return STEP_NONE;
    }
    if (own->role == ROLE_CLAIMING)
        return follow_claim(succession);
    consider_claim(succession, survey);
    if (own->role == ROLE_STANDBY)
        own->trouble = survey->heartbeat.error;
    return STEP_NONE;
}
