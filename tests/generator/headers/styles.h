/* Declarations that tempt `bindgen init` to a wrong rule. Nothing defines them. */
#include <stddef.h>

#define LIB_OK 0
#define LIB_ENOMEM -1
const char* lib_strerror(int code);
void lib_free(void* memory);
const char* lib_version(void);

typedef struct lib_pool lib_pool;
lib_pool* lib_pool_alloc(size_t size);
void lib_pool_destroy(lib_pool* pool);

typedef struct lib_item lib_item;
lib_item* lib_item_new(void);
void lib_item_free(lib_item** item);
lib_item* lib_item_clone(const lib_item* item);
lib_item* lib_item_instance(void);
lib_item* lib_item_get_or_create(int id);
lib_item* lib_item_create_in(lib_pool* pool);
/** The result is owned by the cache, and should be freed with lib_item_free. */
int lib_cached_item(lib_item** out);
char* lib_item_name(lib_item* item);
char* lib_item_to_string(const lib_item* item);
int lib_item_count(const lib_item* item);

typedef struct lib_list lib_list;
lib_list* lib_list_new(void);
void lib_list_free(lib_list* list);
void lib_list_append(lib_list* list, lib_item* item);
void lib_list_insert_number(lib_list* list, lib_item* before, int number);
int lib_read_next_item(lib_list* list, lib_item** item);

/* It lets go of an item without giving it back, so the caller still owns that. */
typedef struct lib_loop lib_loop;
lib_loop* lib_loop_init(void);
void lib_loop_cleanup(lib_loop* loop);
void lib_loop_add_item(lib_loop* loop, lib_item* item);
void lib_loop_remove_item(lib_loop* loop, lib_item* item);
void lib_loop_open_memory(lib_loop* loop, const unsigned char* start);

typedef struct lib_options lib_options;
int lib_options_set(lib_options** options, const char* key);
void lib_options_free(lib_options** options);
int lib_loop_open(lib_loop* loop, lib_options** options);

typedef struct lib_doc {
  struct lib_title* title;
} lib_doc;
lib_doc* lib_doc_new(void);
void lib_doc_free(lib_doc* doc);
struct lib_title* lib_title_new(lib_doc* doc);
void lib_title_free(struct lib_title* title);

typedef struct lib_txn lib_txn;
/** The caller must release it with lib_txn_abort or lib_txn_commit. */
int lib_txn_begin(lib_txn* parent, lib_txn** txn);
/** The transaction handle is freed. */
void lib_txn_abort(lib_txn* txn);
/** The transaction handle is freed. */
int lib_txn_commit(lib_txn* txn);

typedef struct {
  char* message;
} lib_error;
void lib_error_free(lib_error* error);
int lib_get_number(const char* key, lib_error** error);

typedef struct {
  void* start;
  size_t room;
} lib_window;
int lib_flush(lib_window* output);
void lib_free_table(char** result);
int lib_read_image(int width, int height, unsigned* raster);
void lib_get_squares(int* out);
/** @param[out] max the largest */
void lib_peak(const double* values, size_t n, double* max);
/** @param[out] out the result */
void lib_negate(const double* values, size_t n, double* out);
void lib_get_samples(float* samples, int count);

typedef struct {
  int x, y;
} lib_point;
/** The caller must free() the result. */
lib_point* lib_point_at(int x, int y);

/**
 * lib_item_parent:
 * @item: an item
 * @depth: (out): how far up it is
 *
 * Returns: (transfer full): its parent
 */
lib_item* lib_item_parent(lib_item* item, int* depth);

/**
 * lib_item_new_shared:
 *
 * Returns: (transfer none): an item
 */
lib_item* lib_item_new_shared(void);

#define PARAMETERS(list) list
lib_item* lib_item_below PARAMETERS((lib_list * list));
/* The caller must free the result. */

void lib_last(void);

typedef struct lib_plan_s* lib_plan;
lib_plan lib_plan_forward(int size);
lib_plan lib_plan_backward(int size);
void lib_destroy_plan(lib_plan plan);

typedef struct LibStore_* LibStoreRef;
LibStoreRef libStoreCreate(void);
void libStoreRelease(LibStoreRef store);

typedef struct {
  char* start;
} LibText;
void libTextDispose(LibText* text);
/** Copies the value into @p text. Call libTextDispose() when done. */
void libStoreGet(LibStoreRef store, LibText* text);
/** @return a descriptor, or -1 with errno set */
int lib_descriptor(void);
void lib_draw(const float* vertices, size_t vertexCount);
