#include "cli/doctor/signatures.h"

#include <string.h>

/* The search reads one word at every STRIDE bytes. Wherever a signature lies, one of those words
 * starts within its first STRIDE bytes, so an index of STRIDE words for each finds them all. */
enum { WORD = sizeof(uint64_t), STRIDE = MIN_SIGNATURE - WORD + 1 };
_Static_assert(SIGNATURE_SLACK == STRIDE - 1, "a word may start that far into its signature");
/* Nearly every word stops at a filter that is sparse, yet fits the processor's first cache. */
enum { FILTER_BITS = 17, CHAIN_BITS = 12 };

static struct entry {
    uint64_t word;
    const struct signature *signature;
    size_t offset, length;
    const struct entry *next;
} entries[MAX_SIGNATURES * STRIDE];
static const struct entry *chains[1 << CHAIN_BITS];
static uint32_t filter[(1 << FILTER_BITS) / 32];

static uint64_t word_at(const char *bytes)
{
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
    return word;
}

static uint32_t hash_of(uint64_t word)
{
    return (uint32_t)(word * UINT64_C(0x9e3779b97f4a7c15) >> (64 - FILTER_BITS));
}

static void build_index(void)
{
    struct entry *entry = entries;
    for (const struct signature *each = signatures; each < signatures + signature_count; each++)
        for (size_t offset = 0; each->reach != IN_LAST_WORDS && offset < STRIDE; offset++) {
            uint64_t word = word_at(each->text + offset);
            uint32_t hash = hash_of(word);
            const struct entry **chain = &chains[hash % LENGTH(chains)];
            *entry = (struct entry){word, each, offset, strlen(each->text), *chain};
            *chain = entry++;
            filter[hash / 32] |= 1U << hash % 32;
        }
}

static const struct entry *candidates(uint64_t word)
{
    uint32_t hash = hash_of(word);
    return filter[hash / 32] >> hash % 32 & 1 ? chains[hash % LENGTH(chains)] : NULL;
}

static bool fits(const struct entry *entry, const char *start, const char *word, const char *end)
{
    return entry->word == word_at(word) && entry->offset <= (size_t)(word - start) &&
           entry->length - entry->offset <= (size_t)(end - word) &&
           memcmp(word - entry->offset, entry->signature->text, entry->length) == 0;
}

const char *signature_search(const char *start, const char *end)
{
    if (!entries->signature)
        build_index();
    for (const char *word = start; end - word >= WORD; word += STRIDE)
        for (const struct entry *entry = candidates(word_at(word)); entry; entry = entry->next)
            if (fits(entry, start, word, end))
                return word;
    return end;
}

static bool applies(const struct signature *signature, const char *line, bool is_error)
{
    return (is_error || signature->reach == IN_ANY_LINE) &&
           (!signature->with || strstr(line, signature->with)) &&
           (!signature->holds || signature->holds(line)) &&
           (signature->subject != SUBJECT_MARKED || strstr(line, signature->mark));
}

const struct signature *signature_of_line(const char *line, bool is_error, const char **at)
{
    if (!entries->signature)
        build_index();
    const struct signature *best = NULL;
    const char *start = *at, *end = strchr(start, '\0');
    for (const char *word = start; end - word >= WORD; word += STRIDE)
        for (const struct entry *entry = candidates(word_at(word)); entry; entry = entry->next)
            if ((!best || entry->signature < best) && fits(entry, start, word, end) &&
                applies(entry->signature, line, is_error)) {
                best = entry->signature;
                *at = word - entry->offset;
            }
    return best;
}

const struct signature *signature_of_last_words(const char *line)
{
    for (const struct signature *each = signatures; each < signatures + signature_count; each++)
        if (each->reach == IN_LAST_WORDS && strcasestr(line, each->text) &&
            applies(each, line, true))
            return each;
    return NULL;
}
