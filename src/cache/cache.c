#include "cache/cache.h"

#include <math.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "cache/disk.h"

/* Memory is bounded: the record used longest ago in a set, or the listing made longest ago, gives way. */
enum { SETS = 1024, WAYS = 8, LISTINGS = 768, MAX_UNSAVED_FILES = SETS * WAYS };

/* Shapes are close if the ratios of their G, M, N and K multiply to no more than this. */
static const double close_ratio = 1.5;

/* The files of one kind, as last listed. A record that only memory holds has an entry with the root TWI_ROOTS. */
typedef struct listing {
    bool used, is_stale;
    uint64_t kind;
    twi_file_list list;
} listing;

static struct {
    uint64_t roots;
    twi_record *records[SETS][WAYS]; /* in each set, the latest first */
    listing listings[LISTINGS];
    size_t next_listing;
    bool has_content;
} memory;

static _Atomic uint64_t version;

uint64_t twi_cache_version(void) { return version; }

static void forget(void) {
    version++;
    if (!memory.has_content) return;
    for (size_t i = 0; i < SETS; i++)
        for (size_t way = 0; way < WAYS; way++) twi_record_destroy(memory.records[i][way]);
    for (size_t i = 0; i < LISTINGS; i++) free(memory.listings[i].list.files);
    memset(&memory, 0, sizeof memory);
}

/* Starts each use of the memory. */
static void follow_roots(void) {
    const uint64_t roots = twi_roots_signature();
    if (roots != memory.roots) forget();
    memory.roots = roots;
    memory.has_content = true;
}

uint64_t twi_cache_follow_roots(void) {
    follow_roots();
    return version;
}

void twi_cache_forget(void) {
    TWI_LOCK(TWI_CACHE_LOCK);
    forget();
}

static void move_to_front(twi_record **set, size_t way, twi_record *record) {
    memmove(set + 1, set, way * sizeof(twi_record *));
    set[0] = record;
}

static twi_record *recall(uint64_t key) {
    twi_record **set = memory.records[key % SETS];
    for (size_t way = 0; way < WAYS && set[way]; way++) {
        if (set[way]->index.key != key) continue;
        move_to_front(set, way, set[way]);
        return set[0];
    }
    return NULL;
}

/* Takes a record whose key is not in memory. */
static void remember(twi_record *record) {
    twi_record **set = memory.records[record->index.key % SETS];
    twi_record_destroy(set[WAYS - 1]);
    move_to_front(set, WAYS - 1, record);
}

static void list_again(listing *l) {
    size_t kept = 0;
    for (size_t i = 0; i < l->list.count; i++)
        if (l->list.files[i].root == TWI_ROOTS) l->list.files[kept++] = l->list.files[i];
    l->list.count = kept;
    l->is_stale = false;
    char root[TWI_PATH_BYTES];
    for (twi_root_id id = 0; id < TWI_ROOTS; id++)
        if (twi_cache_root(id, root)) twi_list_files(root, id, &l->kind, &l->list);
}

static listing *find_listing(uint64_t kind, bool afresh) {
    listing *l = memory.listings;
    while (l < memory.listings + LISTINGS && l->used && l->kind != kind) l++;
    if (l == memory.listings + LISTINGS) l = &memory.listings[memory.next_listing++ % LISTINGS];
    version += afresh;
    if (!l->used || l->kind != kind) {
        free(l->list.files);
        *l = (listing){.used = true, .kind = kind};
        afresh = true;
    }
    if (afresh || l->is_stale) list_again(l);
    return l;
}

/* Merges the listing's files of this key into `*record`, and takes those that cannot be read out of it. Returns
 * whether one of them has gone, as it does when another process writes a better one. */
static bool read_files(listing *l, uint64_t key, twi_record **record) {
    bool gone = false;
    char root[TWI_PATH_BYTES];
    for (size_t i = l->list.count; i-- > 0;) {
        const twi_record_file *file = &l->list.files[i];
        if (file->index.key != key || file->root == TWI_ROOTS || !twi_cache_root(file->root, root)) continue;
        const tw_status status = twi_read_record_file(root, file, record);
        gone |= status == TW_ERROR_IO;
        if (status != TW_OK && status != TW_ERROR_MEMORY) l->list.files[i] = l->list.files[--l->list.count];
    }
    return gone;
}

static twi_record *load(const twi_cache_index *index, bool afresh) {
    twi_record *const known = recall(index->key);
    if (known && !afresh) return known;
    listing *l = find_listing(index->kind, afresh);
    twi_record *record = known;
    if (read_files(l, index->key, &record)) {
        version++;
        list_again(l);
        read_files(l, index->key, &record);
    }
    if (record && !known) remember(record);
    return record;
}

static twi_record *load_nearest(const twi_cache_index *index) {
    const twi_file_list *list = &find_listing(index->kind, false)->list;
    twi_cache_index nearest = *index;
    double least = close_ratio;
    for (size_t i = 0; i < list->count; i++) {
        const twi_cache_index *other = &list->files[i].index;
        double ratio = 1;
        for (int group = 0; group < TWI_GROUPS && ratio <= least; group++) {
            const double x = (double)index->sizes[group] + 1, y = (double)other->sizes[group] + 1;
            ratio *= fmax(x, y) / fmin(x, y);
        }
        if (other->key == index->key || ratio > least || (ratio == least && other->key > nearest.key)) continue;
        nearest = *other;
        least = ratio;
    }
    return nearest.key == index->key ? NULL : load(&nearest, false);
}

double twi_cache_volume(const int64_t sizes[TWI_GROUPS]) {
    double volume = 1;
    for (int group = 0; group < TWI_GROUPS; group++) volume *= (double)sizes[group] + 1;
    return volume;
}

double twi_cache_least_volume(uint64_t kind) {
    const twi_file_list *list = &find_listing(kind, false)->list;
    double least = INFINITY;
    for (size_t i = 0; i < list->count; i++) least = fmin(least, twi_cache_volume(list->files[i].index.sizes));
    return least / close_ratio;
}

/* Where only the key's twin has a record, the key's own starts as a copy of it. */
static const twi_record *load_key(const twi_cache_key *key, bool afresh) {
    const twi_record *own = load(&key->index, afresh);
    if (own || key->twin.key == key->index.key) return own;
    const twi_record *twin = load(&key->twin, afresh);
    twi_record *copy = twin ? twi_record_create(&key->index, key->text) : NULL;
    if (!copy) return NULL;
    for (size_t i = 0; i < twin->count; i++) twi_record_add(copy, &twin->facts[i]);
    copy->is_copy = true;
    remember(copy);
    return copy;
}

const twi_record *twi_cache_find(const twi_cache_key *key, twi_lookup lookup) {
    follow_roots();
    if (lookup == TWI_NEAREST) {
        const twi_record *nearest = load_nearest(&key->index);
        return nearest ? nearest : load_nearest(&key->twin);
    }
    const twi_record *record = load_key(key, lookup == TWI_AFRESH);
    return record && strcmp(record->key, key->text) == 0 ? record : NULL;
}

/* Loading may rearrange the listing, so the files are listed first. */
void twi_cache_find_between(const int64_t least[TWI_GROUPS], const twi_cache_key *key,
                            void (*use)(const twi_record *record, void *context), void *context) {
    follow_roots();
    const twi_file_list *all = &find_listing(key->index.kind, false)->list;
    twi_file_list between = {0};
    for (size_t i = 0; i < all->count; i++) {
        const int64_t *sizes = all->files[i].index.sizes;
        int group = 0;
        while (group < TWI_GROUPS && least[group] <= sizes[group] && sizes[group] <= key->index.sizes[group]) group++;
        if (group == TWI_GROUPS) twi_add_file(&between, &all->files[i]);
    }
    for (size_t i = 0; i < between.count; i++) {
        const twi_record *record = load(&between.files[i].index, false);
        if (record) use(record, context);
    }
    free(between.files);
}

void twi_cache_refresh(const twi_record *record) {
    TWI_LOCK(TWI_CACHE_LOCK);
    follow_roots();
    version++;
    twi_record *known = recall(record->index.key);
    if (known) twi_record_merge(&known, record);
    for (listing *l = memory.listings; l < memory.listings + LISTINGS && l->used; l++)
        l->is_stale |= l->kind == record->index.kind;
}

static void list_unsaved(const twi_cache_index *index) {
    twi_file_list *list = &find_listing(index->kind, false)->list;
    for (size_t i = 0; i < list->count; i++)
        if (list->files[i].index.key == index->key) return;
    if (list->count < MAX_UNSAVED_FILES) twi_add_file(list, &(twi_record_file){.index = *index, .root = TWI_ROOTS});
}

/* What a twin lent to the record in memory has no file of its own yet. */
static void add_copied_facts(twi_record *record) {
    TWI_LOCK(TWI_CACHE_LOCK);
    follow_roots();
    const twi_record *earlier = recall(record->index.key);
    if (earlier && earlier->is_copy) twi_record_merge(&record, earlier);
}

tw_status twi_cache_save(twi_record *record) {
    add_copied_facts(record);
    const tw_status status = twi_store_record(record, NULL);
    twi_reason why;
    twi_set_reason(&why, "%s", tw_last_error());
    TWI_LOCK(TWI_CACHE_LOCK);
    follow_roots();
    twi_record *const known = load(&record->index, false), *merged = known;
    twi_record_merge(&merged, record);
    if (merged && !known) remember(merged);
    list_unsaved(&record->index);
    version++;
    return status == TW_OK ? TW_OK : twi_fail(status, "%s", why.text);
}
